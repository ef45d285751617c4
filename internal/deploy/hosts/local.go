package hosts

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/remote/session"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/step"
)

var errLocalPowerShell = errors.New("Berth does not support PowerShell on its own machine; call pwsh from a Bash script") //nolint:staticcheck // A proper noun.

// local is Berth's own machine. Relative paths start at a folder that the step's units share, and that goes with the step.
type local struct{ system remote.System }

func newLocal(env *step.Env) (local, error) {
	system := remote.System{Start: filepath.Join(env.Dir, "work"), Home: os.Getenv("HOME"), Environment: map[string]string{}}
	for _, entry := range proc.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		system.Environment[name] = value
	}
	return local{system}, os.MkdirAll(system.Start, 0o700)
}

func (l local) System(context.Context) (remote.System, error) { return l.system, nil }

func (local) Blame(err error) error { return err }

func (l local) RunScript(ctx context.Context, env *step.Env, script shell.Script, options session.Options) (result session.Result, err error) {
	if options.Shell == remote.PowerShell {
		return result, errLocalPowerShell
	}
	environ, err := env.Environ(ctx, script.Environment)
	if err != nil {
		return result, err
	}
	result.Variables, err = script.Run(ctx, env, "script", shell.Options{Dir: l.system.Locate(options.Dir, environ), Capture: options.Capture})
	result.LastLine = shell.LastLine(env, "script")
	return result, err
}

func (local) Read(_ context.Context, path string, offset, limit int64) (remote.Excerpt, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return remote.Excerpt{}, nil
	}
	if err != nil {
		return remote.Excerpt{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return remote.Excerpt{}, err
	}
	content, err := io.ReadAll(io.NewSectionReader(file, offset, limit))
	return remote.Excerpt{Exists: true, Size: info.Size(), Content: content}, err
}

func (local) Write(ctx context.Context, file remote.File, content io.Reader) error {
	if target, err := filepath.EvalSymlinks(file.Path); err == nil {
		file.Path = target
	}
	dir := filepath.Dir(file.Path)
	partial, err := os.OpenFile(filepath.Join(dir, ".berth-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no folder " + dir + "; make it in an earlier script")
	}
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if old, statErr := os.Stat(file.Path); statErr == nil {
		err = partial.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = io.Copy(partial, content)
	}
	if err := errors.Join(err, partial.Close(), ctx.Err()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), file.Path)
}

func (local) MakeDir(_ context.Context, path string) error {
	if err := os.Mkdir(path, 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (local) Remove(_ context.Context, path string) error { return os.Remove(path) }
