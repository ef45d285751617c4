package wsman

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	maxCommandLine = 8191
	maxChunk       = 4096
)

type process struct {
	stdin *os.File
	// output is closed once code is set.
	output chan chunk
	code   uint32
	// group is 0 if nothing was started.
	group  int
	killed chan struct{}
	kill   sync.Once
}

type chunk struct {
	stream string
	data   []byte
}

// launch does what cmd.exe would with a command line that starts PowerShell.
func (s *Server) launch(line string) (*process, error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	p := &process{stdin: feed, output: make(chan chunk, 64), killed: make(chan struct{})}
	words, err := split(line)
	if err != nil {
		p.output <- chunk{"stderr", []byte(err.Error() + "\r\n")}
		p.end(1)
		return p, nil //nolint:nilerr // It is cmd.exe that fails, and not the request.
	}
	cmd := exec.Command(s.pwsh, words[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Home, stdin, output{p, "stdout"}, output{p, "stderr"}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	cmd.Env = []string{
		"USERPROFILE=" + s.Home, "USERNAME=" + s.User, "COMPUTERNAME=STANDIN", "TEMP=" + s.temp, "TMP=" + s.temp,
		"HOME=" + s.Home, "PATH=/usr/bin:/bin", "TMPDIR=" + s.temp, "LANG=C.UTF-8", "TERM=dumb", "NO_COLOR=1",
		"XDG_CACHE_HOME=" + s.temp, "XDG_CONFIG_HOME=" + s.temp, "XDG_DATA_HOME=" + s.temp,
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_CLI_TELEMETRY_OPTOUT=1",
		"DOTNET_EnableDiagnostics=0", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_TieredPGO=0",
	}
	if err := cmd.Start(); err != nil {
		feed.Close()
		return nil, err
	}
	p.group = cmd.Process.Pid
	s.processes.Go(func() {
		_ = cmd.Wait() // The exit code says it.
		p.end(cmd.ProcessState.ExitCode())
	})
	return p, nil
}

func (p *process) end(code int) {
	p.stdin.Close()
	p.code = uint32(code)
	close(p.output)
}

func (p *process) signal(signal syscall.Signal) {
	if p.group != 0 {
		_ = syscall.Kill(-p.group, signal) // It may have ended.
	}
	if signal == syscall.SIGKILL {
		p.kill.Do(func() { close(p.killed) })
	}
}

// output holds a process up while nobody receives what it writes.
type output struct {
	*process
	stream string
}

func (o output) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, maxChunk) {
		select {
		case o.output <- chunk{o.stream, bytes.Clone(part)}:
		case <-o.killed:
		}
	}
	return len(data), nil
}

// split refuses what cmd.exe would, and what it would take for more than words.
func split(line string) (words []string, err error) {
	if len(line) > maxCommandLine {
		return nil, errors.New("the command line is too long")
	}
	for i, part := range strings.Split(line, `"`) {
		quoted := i%2 == 1
		switch {
		case strings.ContainsAny(part, "%\r\n"), strings.HasSuffix(part, `\`), !quoted && strings.ContainsAny(part, "&|<>^"):
			return nil, errors.New("the command line has characters that cmd.exe gives a meaning")
		case quoted:
			words = append(words, part)
		default:
			words = append(words, strings.Fields(part)...)
		}
	}
	if len(words) == 0 || strings.TrimSuffix(strings.ToLower(words[0]), ".exe") != "powershell" {
		return nil, errors.New("the program is not recognized as a command")
	}
	return words, nil
}
