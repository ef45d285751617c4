package terragrunt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/step"
)

const pollInterval = 4 * time.Millisecond

// Session is one run of Terragrunt. Like any command of a step it outlives Berth, and starting it
// again under the same name picks it up, along with the calls that wait for an answer.
type Session struct {
	tree   *Tree
	env    *step.Env
	unit   string
	name   string
	cancel context.CancelFunc
	ended  chan struct{}
	exit   proc.Exit
	err    error
}

// Run starts `terragrunt ACTION...` on a unit, logging through env.
func (t *Tree) Run(ctx context.Context, env *step.Env, name, unit string, environ []string, action ...string) (*Session, error) {
	return t.start(ctx, env, name, unit, proc.Command{Args: append(slices.Clone(action), shimFlag), Env: environ})
}

func (t *Tree) start(ctx context.Context, env *step.Env, name, unit string, cmd proc.Command) (*Session, error) {
	s := &Session{tree: t, env: env, unit: unit, name: name, ended: make(chan struct{})}
	if !proc.Started(env.Record(name)) {
		// If the tool cannot tell its version, the shim asks, and the error comes then.
		version, _ := t.Version()
		if err := writeShim(s.home(), version); err != nil {
			return nil, err
		}
	}
	if env.Looking {
		cmd.Env = slices.Concat(cmd.Env, withoutBootstrap)
	}
	environ := proc.Environ(slices.Concat(t.Environ, cmd.Env, settings(filepath.Join(s.home(), "bin", "tofu"), filepath.Join(t.Dir(unit), DownloadDir)))...)
	cmd.Env = nil
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		// In a classic Terragrunt, terraform_binary beats the option.
		if name == "PATH" && t.look().namesBinary {
			variable = "PATH=" + filepath.Join(s.home(), "bin") + ":" + value
		}
		if !slices.Contains(overruled, name) {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Path, cmd.Dir, cmd.Group = t.Program, t.Dir(unit), true
	ctx, s.cancel = context.WithCancel(ctx)
	go func() {
		defer close(s.ended)
		s.exit, s.err = env.Exec(ctx, name, cmd)
	}()
	return s, nil
}

func (s *Session) home() string { return s.env.Record(s.name + ".shim") }

// Next returns a call that waits for its answer, or false once Terragrunt has ended.
func (s *Session) Next() (Call, bool, error) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		entries, err := os.ReadDir(filepath.Join(s.home(), "calls"))
		if err != nil {
			return Call{}, false, err
		}
		select {
		case <-s.ended:
			return Call{}, false, nil
		default:
		}
		for _, entry := range entries {
			name, ready := strings.CutSuffix(entry.Name(), ".ready")
			if !ready {
				continue
			}
			call, err := readCall(filepath.Join(s.home(), "calls", name))
			if errors.Is(err, os.ErrNotExist) {
				continue
			}
			call.Unit = s.tree.unitAt(call.Dir, s.unit)
			return call, err == nil, err
		}
		select {
		case <-s.ended:
		case <-poll.C:
		}
	}
}

// Abandon stops Terragrunt where it is, so that it runs no further hook, and waits for that.
func (s *Session) Abandon() {
	s.cancel()
	<-s.ended
}

// Err is why a session that has ended failed, or nil. It wraps proc.ErrLost if it left no result.
func (s *Session) Err() error {
	said := s.diagnosis()
	switch {
	case errors.Is(s.err, context.Canceled):
		return errors.New("terragrunt was not started")
	case s.err != nil:
		return fmt.Errorf("terragrunt: %w", s.err)
	case s.exit.Interrupted:
		return errors.New("terragrunt was stopped")
	case s.exit.Code == 0:
		return nil
	case strings.Contains(said, "not defined: "+shimFlag):
		return errors.New("terraform_binary is a path, which this Terragrunt runs without Berth; remove it, and name the tool with the step's key binary")
	case said == "":
		return fmt.Errorf("terragrunt exited with code %d", s.exit.Code)
	}
	return fmt.Errorf("terragrunt failed: %s", said)
}

var logPrefix = regexp.MustCompile(`^\d\d:\d\d:\d\d\.\d+ +([A-Z]+) +`)

// diagnosis is Terragrunt's log from its first error on.
func (s *Session) diagnosis() string {
	const longest = 4 << 10
	var said strings.Builder
	inError := false
	for line := range strings.Lines(proc.Tail(proc.StderrPath(s.env.Record(s.name)), 1<<20)) {
		if prefix := logPrefix.FindStringSubmatch(line); prefix != nil {
			inError, line = prefix[1] == "ERROR", line[len(prefix[0]):]
		} else if strings.Contains(line, shimFlag) {
			inError = true
		}
		if inError && strings.TrimSpace(line) != "" && said.Len()+len(line) < longest && !strings.HasPrefix(line, "Unable to determine underlying exit code") {
			said.WriteString(strings.ReplaceAll(line, s.tree.Root+"/", ""))
		}
	}
	return strings.TrimSpace(said.String())
}

// Server answers a call that is not for the unit itself, such as a read of a dependency's outputs.
type Server func(Call) error

// answer is what one of Terragrunt's own commands printed, and the end of its log.
type answer struct {
	printed []byte
	log     string
}

// ask runs one of Terragrunt's own commands in a folder, and returns what it printed even if it failed.
func (t *Tree) ask(ctx context.Context, env *step.Env, name, dir string, serve Server, environ []string, args ...string) (answer, error) {
	for attempt := 1; ; attempt++ {
		record := fmt.Sprint(name, ".", attempt)
		s, err := t.start(ctx, env, record, dir, proc.Command{Args: args, Env: environ, Stdout: io.Discard, Stderr: io.Discard})
		if err != nil {
			return answer{}, err
		}
		call, waiting, err := s.Next()
		for ; waiting; call, waiting, err = s.Next() {
			if err = serve(call); err != nil {
				break
			}
		}
		if s.Abandon(); err != nil {
			return answer{}, err
		}
		if !errors.Is(s.Err(), proc.ErrLost) {
			printed, _ := os.ReadFile(proc.StdoutPath(env.Record(record)))
			return answer{printed, proc.Tail(proc.StderrPath(env.Record(record)), 1<<20)}, s.Err()
		}
	}
}
