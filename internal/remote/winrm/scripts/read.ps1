try {
    $path = Read-BerthPath
    $offset = [long](Read-BerthText)
    $limit = [long](Read-BerthText)
    if ([IO.Directory]::Exists($path)) { Stop-Berth 'folder' }
    try {
        # Whoever writes a log must be able to go on, and to rotate it.
        $file = [IO.FileStream]::new($path, [IO.FileMode]::Open, [IO.FileAccess]::Read, [IO.FileShare]'ReadWrite, Delete')
    } catch [IO.FileNotFoundException], [IO.DirectoryNotFoundException] {
        Send-BerthText 'ok'
        exit 0
    }
    $size = $file.Length
    $file.Position = [Math]::Min($offset, $size)
    $content = [IO.BinaryReader]::new($file).ReadBytes([Math]::Min($limit, $size - $file.Position))
    $file.Dispose()
    Send-BerthText 'ok'
    Send-BerthText $size
    Send-BerthBytes $content $content.Length
} catch {
    Stop-BerthOnError $_
}
