Send-BerthText 'ok'
foreach ($variable in [Environment]::GetEnvironmentVariables().GetEnumerator()) {
    Send-BerthText $variable.Key
    Send-BerthText $variable.Value
}
