package winrm

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed/wsman"
)

const awkward = "it's ‘x’ “y” $(1) `n %PATH% [a] & é😀"

func powerShell(text string, capture ...string) remote.Script {
	return remote.Script{Shell: remote.PowerShell, Text: text, Capture: capture}
}

func TestPowerShellRun(t *testing.T) {
	t.Parallel()
	server, c := connect(t, wsman.Options{MaxTimeout: 50 * time.Millisecond})
	if err := os.Mkdir(filepath.Join(server.Home, awkward), 0o700); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	script := powerShell("#"+strings.Repeat("x", 2*maxEnvelope)+`
		$env:GIVEN
		Write-Progress -Activity working
		Write-Host (Get-Location).Path
		[Console]::Error.WriteLine('é')
		$env:FIRST = 'hidden ' + $env:GIVEN
		$FIRST = 'beaten'
		$second = 'hidden' * 2000
		exit 7`, "FIRST", "second", "unset")
	script.Dir, script.Env, script.Stdout, script.Stderr = awkward, []string{"GIVEN=" + awkward + "\n=2"}, &stdout, &stderr
	exit, err := c.Run(t.Context(), script)
	want := map[string]string{"FIRST": "hidden " + awkward + "\n=2", "second": strings.Repeat("hidden", 2000)}
	if err != nil || exit.Code != 7 || !maps.Equal(exit.Variables, want) {
		t.Errorf("got %.200v, %v", exit, err)
	}
	if stdout.String() != awkward+"\n=2\n"+filepath.Join(server.Home, awkward)+"\n" || stderr.String() != "é\n" {
		t.Errorf("stdout is %q, and stderr %q", &stdout, &stderr)
	}
	if lines := server.CommandLines(); len(lines) != 1 || lines[0] != (job{profile: true}).commandLine() {
		t.Errorf("the command lines are %q", lines)
	}
}

func TestPowerShellEndings(t *testing.T) {
	t.Parallel()
	_, c := connect(t, wsman.Options{})
	for _, e := range []struct {
		text, output, captured string
		code                   int
	}{
		{"$v = 1\nWrite-Error broken\n$v = 2", "broken", "1", 1},
		{"$v = 1\nif (", "line 2: ", "", 1},
		{"[pscustomobject]@{Column = 'cell'} | Format-Table; $v = 1; sh -c 'exit 3'; exit $LASTEXITCODE", "cell", "1", 3},
		{"[pscustomobject]@{Column = 'cell'}; throw 'broken'", "cell", "", 1},
		{"Set-StrictMode -Version 3; $v = 1; sh -c 'exit 3'", "warning: the script succeeded, but the last program that it ran exited with 3;", "1", 0},
		{"[pscustomobject]@{Column = 'cell'}; sh -c 'exit 3'; sh -c 'exit 0'", "cell", "", 0},
	} {
		var output strings.Builder
		script := powerShell(e.text, "v")
		script.Stdout, script.Stderr = &output, &output
		exit, err := c.Run(t.Context(), script)
		if err != nil || exit.Code != e.code || exit.Variables["v"] != e.captured || !strings.Contains(output.String(), e.output) ||
			strings.Contains(output.String(), "warning") != strings.Contains(e.output, "warning") {
			t.Errorf("%q: got %v, %v, %q", e.text, exit, err, &output)
		}
	}
	_, err := c.Run(t.Context(), powerShell("$a = $b = 'x' * 257KB", "a", "b"))
	wantFailure(t, err, step.Unknown, "512 KiB")
	_, err = c.Run(t.Context(), remote.Script{Shell: remote.PowerShell, Dir: "absent"})
	wantFailure(t, err, step.Unknown, "absent does not exist")
}

func TestPowerShellIsStopped(t *testing.T) {
	t.Parallel()
	server, c := connect(t, wsman.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	script := powerShell(`try { 'started'; Start-Sleep 600 } finally { [IO.File]::WriteAllText('note', 'tidied') }`)
	script.Stdout = writerFunc(func(data []byte) (int, error) { cancel(); return len(data), nil })
	if _, err := c.Run(ctx, script); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	wantOnly(t, server.Home, "note", "tidied")

	server.LoseAnswers(func(action string) bool { return action == "Receive" })
	_, err := c.Run(t.Context(), script)
	wantFailure(t, err, step.Connectivity, "may have run in part")
}

func TestPowerShellInterruptedByAFaultFails(t *testing.T) {
	t.Parallel()
	server, c := connect(t, wsman.Options{})
	running, started := context.WithCancel(t.Context())
	defer started()
	server.TimeOut(func(action string) bool {
		if action == "Send" {
			<-running.Done()
		}
		return action == "Send"
	})
	script := powerShell("'started'; Start-Sleep 600")
	script.Stdout = writerFunc(func(data []byte) (int, error) { started(); return len(data), nil })
	_, err := c.Run(t.Context(), script)
	wantFailure(t, err, step.Connectivity, "may have run in part")
}

func TestPowerShellSystem(t *testing.T) {
	t.Parallel()
	server, c := connect(t, wsman.Options{})
	for range 2 {
		system, err := c.System(t.Context())
		if err != nil || !system.Windows || system.Home != server.Home || system.Environment["PSMODULEPATH"] == "" {
			t.Fatalf("got %+v, %v", system, err)
		}
	}
	if launches := len(server.CommandLines()); launches != 1 {
		t.Errorf("asked %d times", launches)
	}
}

func TestBadInputStartsNothing(t *testing.T) {
	server, c := connect(t, wsman.Options{})
	for want, script := range map[string]remote.Script{
		"set shell to PowerShell": {Shell: remote.Bash},
		"the script has":          powerShell("\xff"),
		`"A" has a NUL`:           {Shell: remote.PowerShell, Env: []string{"A=\x00"}},
		"has no name":             {Shell: remote.PowerShell, Env: []string{"=1"}},
	} {
		_, err := c.Run(t.Context(), script)
		wantFailure(t, err, step.Unknown, want)
	}
	const address = "http://127.0.0.1/file"
	wantFailure(t, c.Remove(t.Context(), "a\x00"), step.Unknown, "NUL")
	wantFailure(t, c.Write(t.Context(), remote.File{Size: -1}, nil), step.Unknown, "size")
	wantFailure(t, c.Download(t.Context(), remote.File{}, step.Download{URL: "file:///a"}), step.Unknown, "https://")
	wantFailure(t, c.Download(t.Context(), remote.File{Checksum: step.Checksum{Algorithm: "crc"}}, step.Download{URL: address}), step.Unknown, "crc")
	wantFailure(t, c.Download(t.Context(), remote.File{}, step.Download{URL: address, Header: map[string][]string{"A": {"1\r\nB: 2"}}}), step.Unknown, "line break")
	if lines := server.CommandLines(); len(lines) > 0 {
		t.Errorf("the host ran %q", lines)
	}
}
