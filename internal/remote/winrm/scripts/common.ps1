# What every program starts with. It must run on Windows PowerShell 5.1, and calls .NET rather than
# cmdlets, which load slowly, read wildcards and can be logged with their arguments.
# A user's script shares this scope, so every name here starts with Berth.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$BerthUtf8 = [Text.UTF8Encoding]::new($false)
$BerthOutput = [Console]::OpenStandardOutput()

# The input ends early only if Berth has given up.
function Read-BerthBytes {
    $line = $BerthInput.ReadLine()
    if ($null -eq $line) { exit 1 }
    , [Convert]::FromBase64String($line)
}

function Read-BerthText { $BerthUtf8.GetString((Read-BerthBytes)) }

function Read-BerthPath { [IO.Path]::GetFullPath([IO.Path]::Combine($env:USERPROFILE, (Read-BerthText))) }

$BerthMarker = Read-BerthText

function Send-BerthBytes([byte[]] $bytes, [int] $count) {
    $at = 0
    do {
        $size = [Math]::Min(2700, $count - $at)
        $frame = $BerthUtf8.GetBytes($BerthMarker + [Convert]::ToBase64String($bytes, $at, $size) + "`n")
        $BerthOutput.Write($frame, 0, $frame.Length)
        $at += $size
    } while ($size -gt 0)
    $BerthOutput.Flush()
}

function Send-BerthText([string] $text) {
    $bytes = $BerthUtf8.GetBytes($text)
    Send-BerthBytes $bytes $bytes.Length
}

function Stop-Berth([string] $kind, [string] $detail) {
    Send-BerthText $kind
    Send-BerthText $detail
    exit 1
}

function Stop-BerthOnError($record) {
    for ($cause = $record.Exception; $cause; $cause = $cause.InnerException) {
        if ($cause -is [UnauthorizedAccessException]) { Stop-Berth 'denied' }
    }
    Stop-Berth 'other' $record.Exception.GetBaseException().Message
}

