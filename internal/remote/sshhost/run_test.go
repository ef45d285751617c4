package sshhost

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

type ran struct {
	remote.Exit
	stdout, stderr string
}

func run(ctx context.Context, conn remote.Connection, script remote.Script) (ran, error) {
	var stdout, stderr output
	script.Shell, script.Stdout, script.Stderr = remote.Bash, &stdout, &stderr
	exit, err := conn.Run(ctx, script)
	return ran{exit, stdout.String(), stderr.String()}, err
}

func TestScripts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write(".bashrc", "echo welcome; printf 'no newline' >&2")
	f.write("-a b/file", "inside")
	conn := f.connect()
	type values = map[string]string
	for name, c := range map[string]struct {
		text, dir, stdout, stderr string
		code                      int
		saved                     values
	}{
		"streams":      {text: "printf a; printf b >/dev/stderr; printf c >/dev/stdout; exit 3", stdout: "ac", stderr: "b", code: 3},
		"no set -e":    {text: "false\necho on", stdout: "on\n"},
		"no input":     {text: "cat\necho $#", stdout: "0\n"},
		"home":         {text: "pwd", stdout: f.Home + "\n"},
		"folder":       {text: "cat file", dir: "-a b", stdout: "inside"},
		"line numbers": {text: "\n\nnonesuch", stderr: "line 3: nonesuch: command not found\n", code: 127},
		"main guard":   {text: `[[ ${BASH_SOURCE[0]} == "$0" ]] && echo main`, stdout: "main\n"},
		"kills group":  {text: "kill 0", code: 143},
		"waits":        {text: "true & wait; echo done", stdout: "done\n"},
		"large":        {text: strings.Repeat(": 'some words'\n", 10000) + "echo end", stdout: "end\n"},
		"much output":  {text: "head -c 3000000 /dev/zero", stdout: strings.Repeat("\x00", 3000000)},
		"set and not":  {text: "A=; exec >/dev/null 2>&1", saved: values{"A": ""}},
		"failure":      {text: "set -eu; A=1; false; A=2", code: 1, saved: values{"A": "1"}},
		"own trap":     {text: "trap 'echo bye' EXIT; A=1; (A=2; exit 1); exit 4", stdout: "bye\n", code: 4, saved: values{"A": "1"}},
		"lists itself": {text: `A=1; set | grep -c . >/dev/null; declare -f >&2; echo "$A"`, stdout: "1\n", stderr: "}\n", saved: values{"A": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			// A script behaves the same whether or not its variables are read.
			for _, capture := range [][]string{{"A", "B"}, nil} {
				got, err := run(t.Context(), conn, remote.Script{Text: c.text, Dir: c.dir, Capture: capture})
				must(t, err)
				if got.Code != c.code || got.stdout != c.stdout || !strings.HasSuffix(got.stderr, c.stderr) || c.stderr == "" && got.stderr != "" || !maps.Equal(got.Variables, c.saved) {
					t.Errorf("capturing %v: code %d, stdout %.200q, stderr %q, variables %q", capture, got.Code, got.stdout, got.stderr, got.Variables)
				}
				if c.saved != nil {
					return
				}
			}
		})
	}
	if f.Logins() != 1 {
		t.Errorf("%d logins", f.Logins())
	}
}

func randomText(random *rand.Rand, pieces int) string {
	awkward := []string{"'", `"`, `\`, "$", "`", "\n", "\r", " ", "$(false)", "!", "%s", "é", "\x01", "\x7f", "\x1b", "\x1e", "\xff", "~", "*", "END"}
	var text strings.Builder
	for range random.IntN(pieces + 1) {
		if random.IntN(3) == 0 {
			text.WriteByte(byte(1 + random.IntN(255)))
		} else {
			text.WriteString(awkward[random.IntN(len(awkward))])
		}
	}
	return text.String()
}

func TestAnyValueGoesThereAndBack(t *testing.T) {
	t.Parallel()
	conn, random := newFixture(t).connect(), rand.New(rand.NewPCG(1, 2))
	for _, locale := range []string{"C", "C.UTF-8"} {
		script, want := remote.Script{Env: []string{"LC_ALL=" + locale}, Text: "set -x; IFS=x"}, map[string]string{}
		for i := range 300 {
			name := fmt.Sprint("V", i)
			want[name] = "dummy" + randomText(random, []int{3, 200}[i%2])
			script.Env, script.Capture = append(script.Env, name+"="+want[name]), append(script.Capture, name)
		}
		got, err := run(t.Context(), conn, script)
		must(t, err)
		for name, value := range want {
			if got.Variables[name] != value {
				t.Fatalf("in %s, %q came back as %q", locale, value, got.Variables[name])
			}
		}
		if got.stdout != "" || strings.Contains(got.stderr, "dummy") {
			t.Errorf("the values show: %+v", got)
		}
	}
}

func TestNothingShowsInCommandLines(t *testing.T) {
	t.Parallel()
	got, err := run(t.Context(), newFixture(t).connect(), remote.Script{
		Text: "# dummy-text\ncat /proc/$$/cmdline /proc/$PPID/cmdline; ls -A", Env: []string{"A=dummy-value"}, Capture: []string{"A"},
	})
	if err != nil || !strings.Contains(got.stdout, "--norc") || strings.Contains(got.stdout, "dummy") || got.Variables["A"] != "dummy-value" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestScriptsThatCannotRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	must(t, os.Mkdir(f.path("closed"), 0))
	conn := f.connect()
	for want, script := range map[string]remote.Script{
		"script has a NUL":       {Text: "a\x00"},
		"value of A has a NUL":   {Env: []string{"A=\x00"}},
		"cannot be the name":     {Env: []string{"a;b=1"}},
		"not the name":           {Capture: []string{"a b"}},
		"does not exist":         {Dir: "none"},
		"drop the `exec`":        {Text: "exec true", Capture: []string{"A"}},
		"more than 512 KiB":      {Text: fmt.Sprintf("printf -v A %%%ds; B=b", remote.MaxCaptured), Capture: []string{"A", "B"}},
		"killed the session, so": {Text: "kill -9 $PPID"},
	} {
		_, err := run(t.Context(), conn, script)
		wantFailure(t, err, step.Unknown, want)
	}
	_, err := run(t.Context(), conn, remote.Script{Dir: "closed"})
	wantFailure(t, err, step.Authorization, `"closed"`)
	_, err = conn.Run(t.Context(), remote.Script{Shell: remote.PowerShell})
	wantFailure(t, err, step.Unknown, "PowerShell script cannot run over SSH")
	f.onlyTools("sh")
	_, err = run(t.Context(), conn, remote.Script{})
	wantFailure(t, err, step.Unknown, "did not start bash", "not found")
}

func TestDaemonOutlivesTheScript(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure("MaxSessions 1")
	conn := f.connect()
	got, err := run(t.Context(), conn, remote.Script{Capture: []string{"A"}, Text: fmt.Sprintf(`printf -v A %%%ds
		(until [ -e go ]; do echo out; echo err >&2; sleep 0.001; done; seq 100000 && seq 100000 >&2 && echo yes >survived) &`, remote.MaxCaptured)})
	if err != nil || got.Variables["A"] != strings.Repeat(" ", remote.MaxCaptured) {
		t.Fatalf("got %d bytes, %v", len(got.Variables["A"]), err)
	}
	_, err = run(t.Context(), conn, remote.Script{})
	must(t, err)
	f.Stop()
	f.write("go", "")
	eventually(t, "the daemon wrote on", func() bool { return f.read("survived") != "" })
}

func TestCancelStopsTheProcessGroup(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		trap, stdout string
		grace        time.Duration
	}{
		"it heeds SIGINT": {"echo tidied; exit", "tidied\n", time.Hour},
		"it ignores it":   {"", "", time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.patience.interrupt = c.grace
			conn := f.connect()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var got ran
			result := inBackground(func() (err error) {
				got, err = run(ctx, conn, remote.Script{Text: "trap '" + c.trap + "' INT; sleep 600 & echo $! >child; wait"})
				return err
			})
			eventually(t, "the script began", func() bool { return f.read("child") != "" })
			cancel()
			if err := <-result; !errors.Is(err, context.Canceled) || got.stdout != c.stdout {
				t.Errorf("got %+v, %v", got, err)
			}
			eventually(t, "its child ended", func() bool {
				state, err := run(t.Context(), conn, remote.Script{Text: `grep -s 'State:.[^Z]' "/proc/$(cat child)/status"`})
				return err == nil && state.stdout == ""
			})
		})
	}
}

func TestDropDuringAScript(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	conn := f.connect()
	result := inBackground(func() error {
		_, err := run(t.Context(), conn, remote.Script{Text: "echo >began; until [ -e go ]; do sleep 0.01; done; seq 100000 && echo >ended"})
		return err
	})
	eventually(t, "the script began", func() bool { return f.read("began") != "" })
	if !conn.Alive(t.Context()) {
		t.Error("a working connection is not alive")
	}
	f.Stop()
	if conn.Alive(t.Context()) {
		t.Error("a closed connection is alive")
	}
	wantFailure(t, <-result, step.Connectivity, "may have run in part or may still be running")
	wantFailure(t, conn.Remove(t.Context(), "began"), step.Connectivity, "connection was lost")
	f.write("go", "")
	eventually(t, "the script ran to its end", func() bool { return f.read("ended") != "" })
}

func TestSessionsWaitTheirTurn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, limit := range []string{"1", "10"} {
		f.Configure("MaxSessions " + limit)
		conn := f.connect()
		var steps errgroup.Group
		for i := range 25 {
			steps.Go(func() error {
				got, err := run(t.Context(), conn, remote.Script{Text: fmt.Sprint("printf ", i)})
				if err == nil && got.stdout != fmt.Sprint(i) {
					err = fmt.Errorf("script %d printed %q", i, got.stdout)
				}
				return err
			})
		}
		must(t, steps.Wait())
	}
	f.Configure("MaxSessions 0")
	f.patience.answer = 50 * time.Millisecond
	wantFailure(t, f.connect().Remove(t.Context(), "file"), step.Unknown, "MaxSessions")
}
