try {
    $path = Read-BerthPath
    if ([IO.Directory]::Exists($path)) { Stop-Berth 'folder' }
    try { [IO.File]::Delete($path) } catch [IO.DirectoryNotFoundException] { }
    Send-BerthText 'ok'
} catch {
    Stop-BerthOnError $_
}
