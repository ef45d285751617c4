# How write and download put a file in place.

function Read-Destination {
    $path = Read-BerthPath
    for ($links = 0; ; $links++) {
        $attributes = [int][IO.FileInfo]::new($path).Attributes
        if ($attributes -eq -1 -or -not ($attributes -band [int][IO.FileAttributes]::ReparsePoint)) { break }
        $item = Get-Item -LiteralPath $path -Force
        if ($item.LinkType -ne 'SymbolicLink') { break }
        if ($links -eq 63) { Stop-Berth 'other' 'its symbolic links form a loop' }
        $path = [IO.Path]::GetFullPath([IO.Path]::Combine([IO.Path]::GetDirectoryName($path), @($item.Target)[0]))
    }
    if ([IO.Directory]::Exists($path)) { Stop-Berth 'folder' }
    $folder = [IO.Path]::GetDirectoryName($path)
    if (-not [IO.Directory]::Exists($folder)) { Stop-Berth 'no-folder' $folder }
    if ($attributes -ne -1 -and ($attributes -band [int][IO.FileAttributes]::ReadOnly)) { Stop-Berth 'denied' }
    $path
}

function Get-NameBeside([string] $path) {
    [IO.Path]::Combine([IO.Path]::GetDirectoryName($path), '.berth-' + [IO.Path]::GetRandomFileName())
}

# Windows deletes a spool when its process ends, even if that is killed.
function Open-Spool([string] $path) {
    [IO.FileStream]::new((Get-NameBeside $path), [IO.FileMode]::CreateNew, [IO.FileAccess]::ReadWrite,
        [IO.FileShare]::None, 65536, [IO.FileOptions]::DeleteOnClose)
}

function Assert-Content($spool, [long] $size, [string] $algorithm, [string] $expected) {
    if ($size -ge 0 -and $spool.Length -ne $size) { Stop-Berth 'size' $spool.Length }
    if (-not $algorithm) { return }
    # A host in FIPS mode may refuse the managed classes.
    $hash = ([type]"Security.Cryptography.${algorithm}CryptoServiceProvider")::new()
    $spool.Position = 0
    $actual = [BitConverter]::ToString($hash.ComputeHash($spool)).Replace('-', '').ToLowerInvariant()
    if ($actual -ne $expected) { Stop-Berth 'checksum' $actual }
}

# .NET cannot take DeleteOnClose back, so it is a copy of the spool that is renamed.
function Publish-Spool($spool, [string] $path) {
    $new = Get-NameBeside $path
    $old = Get-NameBeside $path
    $copy = [IO.FileStream]::new($new, [IO.FileMode]::CreateNew, [IO.FileAccess]::Write, [IO.FileShare]::None)
    try {
        $spool.Position = 0
        $buffer = [byte[]]::new(1MB)
        # Unlike CopyTo, a loop can be stopped.
        while (($count = $spool.Read($buffer, 0, $buffer.Length)) -gt 0) { $copy.Write($buffer, 0, $count) }
        $copy.Flush($true)
        $copy.Dispose()
        # Replace keeps the permissions. Without a backup, it can fail in a way that loses the old file.
        if ([IO.File]::Exists($path)) { [IO.File]::Replace($new, $path, $old) } else { [IO.File]::Move($new, $path) }
    } finally {
        if ([IO.File]::Exists($old) -and -not [IO.File]::Exists($path)) { [IO.File]::Move($old, $path) }
        try { $copy.Dispose() } finally { [IO.File]::Delete($new) }
        # A program that still runs from the old file keeps it from being deleted.
        try { [IO.File]::Delete($old) } catch { }
    }
    Send-BerthText 'ok'
}

