$patience = 300

# Waits in short turns, between which Ctrl-C can stop it.
function Wait-Network($task) {
    $clock = [Diagnostics.Stopwatch]::StartNew()
    try {
        while (-not $task.Wait(200)) {
            if ($clock.Elapsed.TotalSeconds -gt $patience) { Stop-Berth 'stalled' $patience }
        }
    } catch {
        $cause = $_.Exception
        while ($cause.InnerException) { $cause = $cause.InnerException }
        Stop-Berth 'network' $cause.Message
    }
    $task.Result
}

# The one change that it allows is from HTTP to HTTPS on the default ports.
function Test-SameSite([Uri] $from, [Uri] $to) {
    $from.Authority -eq $to.Authority -and ($from.Scheme -eq $to.Scheme -or $to.Scheme -eq 'https')
}

function Get-Response([Uri] $first, [string[]] $header) {
    $handler = [Net.Http.HttpClientHandler]::new()
    $handler.AllowAutoRedirect = $false
    $handler.UseCookies = $false
    $client = [Net.Http.HttpClient]::new($handler)
    $client.Timeout = [Threading.Timeout]::InfiniteTimeSpan
    $address = $first
    for ($redirects = 0; $redirects -le 10 -and $address.Scheme -in 'http', 'https'; $redirects++) {
        if (-not (Test-SameSite $first $address)) { $header = @() }
        $request = [Net.Http.HttpRequestMessage]::new([Net.Http.HttpMethod]::Get, $address)
        for ($i = 0; $i -lt $header.Length; $i += 2) { $null = $request.Headers.TryAddWithoutValidation($header[$i], $header[$i + 1]) }
        $response = Wait-Network ($client.SendAsync($request, [Net.Http.HttpCompletionOption]::ResponseHeadersRead))
        $status = [int]$response.StatusCode
        if ($status -eq 200) { return $response }
        if ($status -notin 301, 302, 303, 307, 308 -or -not $response.Headers.Location) { Stop-Berth 'status' $status }
        $address = [Uri]::new($address, $response.Headers.Location)
        $response.Dispose()
    }
    Stop-Berth 'redirect'
}

$spool = $null
try {
    $path = Read-Destination
    $size = [long](Read-BerthText)
    $algorithm = Read-BerthText
    $checksum = Read-BerthText
    $address = [Uri]::new((Read-BerthText))
    $header = @(for ($left = [int](Read-BerthText); $left -gt 0; $left--) { Read-BerthText })

    if (-not ('Net.Http.HttpClient' -as [type])) { Add-Type -AssemblyName System.Net.Http }
    # 0 leaves the choice to Windows. Any other default is one from before TLS 1.2.
    $protocols = [int][Net.ServicePointManager]::SecurityProtocol
    if ($protocols -ne 0) { [Net.ServicePointManager]::SecurityProtocol = $protocols -bor [int][Net.SecurityProtocolType]::Tls12 }

    $spool = Open-Spool $path
    $content = (Get-Response $address $header).Content
    $announced = $content.Headers.ContentLength
    $body = Wait-Network ($content.ReadAsStreamAsync())
    $buffer = [byte[]]::new(1MB)
    while (($count = Wait-Network ($body.ReadAsync($buffer, 0, $buffer.Length))) -gt 0) {
        $spool.Write($buffer, 0, $count)
        if ($size -ge 0 -and $spool.Position -gt $size) { Stop-Berth 'size' "more than $size" }
    }
    if ($null -ne $announced -and $spool.Length -ne $announced) { Stop-Berth 'network' 'the answer was cut short' }
    Assert-Content $spool $size $algorithm $checksum
    Publish-Spool $spool $path
} catch {
    Stop-BerthOnError $_
} finally {
    if ($spool) { $spool.Dispose() }
}
