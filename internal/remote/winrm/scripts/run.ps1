try {
    $OutputEncoding = $BerthUtf8
    # The shell's code page is UTF-8 already, but .NET Framework would add a byte order mark to the
    # input of programs, which also breaks Start-Job. These fail without a console.
    try { [Console]::InputEncoding = $BerthUtf8 } catch { }
    try { [Console]::OutputEncoding = $BerthUtf8 } catch { }

    $BerthFolder = Read-BerthPath
    if (-not [IO.Directory]::Exists($BerthFolder)) { Stop-Berth 'no-folder' $BerthFolder }
    Set-Location -LiteralPath $BerthFolder
    [Environment]::CurrentDirectory = $BerthFolder
    for ($BerthLeft = [int](Read-BerthText); $BerthLeft -gt 0; $BerthLeft--) {
        [Environment]::SetEnvironmentVariable((Read-BerthText), (Read-BerthText))
    }
    $BerthNames = @(for ($BerthLeft = [int](Read-BerthText); $BerthLeft -gt 0; $BerthLeft--) { Read-BerthText })
    $BerthScript = Read-BerthText
} catch {
    Stop-BerthOnError $_
}

# A profile may have run a program.
$global:LASTEXITCODE = $null
Send-BerthText 'ok'
try {
    . ([ScriptBlock]::Create($BerthScript))
} catch {
    # PowerShell's own report wraps and shortens lines, which would take a secret past masking.
    $BerthCause = $_.Exception.InnerException
    if ($BerthCause -is [Management.Automation.ParseException] -and $BerthCause.Errors) {
        $BerthReport = 'line ' + $BerthCause.Errors[0].Extent.StartLineNumber + ': ' + $BerthCause.Errors[0].Message
    } else {
        $BerthReport = $_.ToString()
        $BerthLine = $_.InvocationInfo
        if ($BerthLine -and $BerthLine.Line -and $BerthScript.Contains($BerthLine.Line.Trim())) {
            $BerthReport = 'line ' + $BerthLine.ScriptLineNumber + ': ' + $BerthReport
        }
    }
    $BerthReport = $BerthUtf8.GetBytes($BerthReport + "`n")
    [Console]::OpenStandardError().Write($BerthReport, 0, $BerthReport.Length)
    # Unlike exit, this lets PowerShell print a table that it is still measuring.
    $Host.SetShouldExit(1)
} finally {
    Send-BerthText ($global:LASTEXITCODE -as [int])
    foreach ($BerthName in $BerthNames) {
        $BerthValue = [Environment]::GetEnvironmentVariable($BerthName)
        if ($null -eq $BerthValue) { $BerthValue = $ExecutionContext.SessionState.PSVariable.GetValue($BerthName) }
        if ($null -ne $BerthValue) {
            Send-BerthText $BerthName
            Send-BerthText "$BerthValue"
        }
    }
}
