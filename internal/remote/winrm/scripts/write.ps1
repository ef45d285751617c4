$spool = $null
try {
    $path = Read-Destination
    $size = [long](Read-BerthText)
    $spool = Open-Spool $path
    while (($chunk = Read-BerthBytes).Length -gt 0) { $spool.Write($chunk, 0, $chunk.Length) }
    Assert-Content $spool $size 'sha256' (Read-BerthText)
    Publish-Spool $spool $path
} catch {
    Stop-BerthOnError $_
} finally {
    if ($spool) { $spool.Dispose() }
}
