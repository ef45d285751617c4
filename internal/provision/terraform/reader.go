package terraform

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/provision/terraform/terragrunt"
	"github.com/berth-cd/berth/internal/provision/terraform/tfmodule"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

// outputReader answers what Terragrunt asks of Terraform on the side: above all, the outputs of a
// unit's dependencies. It notes each answer in dir, so that the unit knows what it was evaluated with.
type outputReader struct {
	tree *treeCopy
	env  *step.Env
	unit string
	dir  string
	// given are answers to give in place of the present outputs.
	given []terragrunt.Read
}

// harmless are the commands that a hook may run through the shim. Any other could change a state that Berth does not save.
var harmless = []string{"output", "show", "validate", "fmt", "providers", "graph", "version"}

func (r *outputReader) server(ctx context.Context) terragrunt.Server {
	return func(call terragrunt.Call) error { return r.serve(ctx, call) }
}

func (r *outputReader) serve(ctx context.Context, call terragrunt.Call) error {
	var printed []byte
	var err error
	switch {
	case call.Verb == "-version" || call.Verb == "--version":
		printed, err = r.tree.Version()
	case call.Verb == "init":
		// It is run only if it turns out to be needed.
		err = r.note(call, ".init", call.Args)
	case call.Verb == "output" && call.Unit != r.unit && slices.Equal(slices.DeleteFunc(slices.Clone(call.Args), isNoColor), []string{"-json"}):
		printed, err = r.answer(ctx, call)
	case slices.Contains(harmless, call.Verb):
		printed, err = r.tree.runTool(ctx, call.Dir, call.Environ, append([]string{call.Verb}, call.Args...)...)
	default:
		err = fmt.Errorf("a hook runs `%s` by way of Terragrunt, which could change a state behind Berth's back; make that a step of its own", call.Verb)
	}
	if err != nil {
		return err
	}
	return call.Reply(0, printed)
}

func isNoColor(arg string) bool { return arg == "-no-color" }

func (r *outputReader) file(call terragrunt.Call, suffix string) string {
	return filepath.Join(r.dir, fmt.Sprintf("%x%s", sha256.Sum256([]byte(call.Dir)), suffix))
}

func (r *outputReader) note(call terragrunt.Call, suffix string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(r.file(call, suffix), encoded, 0o600)
}

func (r *outputReader) answer(ctx context.Context, call terragrunt.Call) ([]byte, error) {
	read, err := r.read(ctx, call)
	if err != nil {
		return nil, fmt.Errorf("reading the outputs of %s: %w", cmp.Or(call.Unit, "a dependency"), err)
	}
	if at := slices.IndexFunc(r.given, func(g terragrunt.Read) bool { return g.Unit != "" && g.Unit == read.Unit }); at >= 0 {
		read = r.given[at]
	}
	return read.Outputs, errors.Join(r.env.Hide(ctx, read.Sensitive()...), r.note(call, ".read", read))
}

// reads returns the answers that were given, in an order that does not depend on timing.
func (r *outputReader) reads() ([]terragrunt.Read, error) {
	names, err := fs.Glob(os.DirFS(r.dir), "*.read")
	reads := make([]terragrunt.Read, len(names))
	for i, name := range names {
		content, readErr := os.ReadFile(filepath.Join(r.dir, name))
		err = errors.Join(err, readErr, json.Unmarshal(content, &reads[i]))
	}
	compare := func(a, b terragrunt.Read) int {
		return cmp.Or(cmp.Compare(a.Unit, b.Unit), bytes.Compare(a.Outputs, b.Outputs))
	}
	slices.SortFunc(reads, compare)
	return slices.CompactFunc(reads, func(a, b terragrunt.Read) bool { return compare(a, b) == 0 }), err
}

func (r *outputReader) sawNoOutputs() bool {
	reads, _ := r.reads()
	return slices.ContainsFunc(reads, func(read terragrunt.Read) bool { return len(read.Values()) == 0 })
}

// read finds out where the dependency's state is, just as its own workdir would.
func (r *outputReader) read(ctx context.Context, call terragrunt.Call) (terragrunt.Read, error) {
	cfg := r.tree.cfg
	module, err := tfmodule.Read(source.Folder(call.Dir), ".", isTofu(cfg.Tool))
	if err != nil {
		return terragrunt.Read{}, err
	}
	var initArgs []string
	if noted, err := os.ReadFile(r.file(call, ".init")); err == nil {
		_ = json.Unmarshal(noted, &initArgs) // Without them, init will say what it lacks.
	}
	in := inputs{BackendFiles: r.tree.in.BackendFiles, Flags: flagSet{"INIT": group(initArgs)}}
	settings, _ := in.backendSettings(call.Dir)
	local, err := localState(module, settings, cfg.Workspace)
	switch {
	case err != nil:
		return terragrunt.Read{}, err
	case local == "":
		return r.readRemote(ctx, call, module, slices.Concat(initArgs, prefixed("-backend-config=", in.BackendFiles)))
	}

	read := terragrunt.Read{Unit: call.Unit}
	if unit := strings.TrimPrefix(path.Dir(local), r.tree.Root+"/"); read.Unit == "" && r.tree.IsUnit(unit) {
		read.Unit = unit
	}
	content, err := r.localState(ctx, &read, call.Dir, local)
	if err != nil || content == nil {
		read.Outputs = []byte("{}")
		return read, err
	}
	var state struct {
		Outputs json.RawMessage `json:"outputs"`
	}
	if err := json.Unmarshal(content, &state); err != nil || state.Outputs == nil {
		return read, errors.New("its state is encrypted or broken, so Berth cannot read it; give the unit a remote backend")
	}
	read.Outputs = state.Outputs
	return read, nil
}

// localState returns the state that Berth holds for a dependency, under whichever identifier, or else the file.
func (r *outputReader) localState(ctx context.Context, read *terragrunt.Read, dir, local string) ([]byte, error) {
	workspace := r.tree.cfg.Workspace
	entries, err := r.entries(ctx, func(key ledger.Key) bool {
		if !path.IsAbs(local) {
			return key.Unit == read.Unit && key.Address == localAddress(local, workspace)
		}
		relative, err := filepath.Rel(r.tree.Dir(key.Unit), local)
		return key.Address == localAddress(local, workspace) || err == nil && key.Address == localAddress(relative, workspace)
	})
	switch {
	case err != nil:
		return nil, err
	case len(entries) > 1:
		return nil, fmt.Errorf("it has been applied both as %s and as %s; give this step the provisionerIdentifier of the one it depends on", entries[0].Key.Name, entries[1].Key.Name)
	case len(entries) == 1:
		if read.Unit = r.tree.pathOf(entries[0]); entries[0].Key.Name != r.tree.cfg.Name {
			r.env.Logf("The outputs of %s are those of the provisioner %s, as %s has not applied it.", read.Unit, entries[0].Key.Name, r.tree.cfg.Name)
		}
		if held, err := r.env.State(ctx, entries[0].Key, 0); err != nil || entries[0].Held && held.Version > 0 {
			if err != nil {
				return nil, err
			}
			return r.env.Blob(ctx, held.Blob)
		}
	}
	if !path.IsAbs(local) {
		local = filepath.Join(dir, local)
	}
	content, err := os.ReadFile(local)
	if errors.Is(err, fs.ErrNotExist) || len(bytes.TrimSpace(content)) == 0 {
		return nil, nil
	}
	return content, err
}

// entries returns the project's units in this workspace that match: those of this step's identifier, if there are any.
// A unit that the step itself runs is never another identifier's.
func (r *outputReader) entries(ctx context.Context, matches func(ledger.Key) bool) ([]ledger.Entry, error) {
	cfg := r.tree.cfg
	entries, err := r.env.Entries(ctx)
	entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool {
		key, place := e.Key, r.env.Place
		key.Unit = r.tree.pathOf(e)
		isOthers := key.Name != cfg.Name && cfg.Unit.All && terragrunt.Within(cfg.Unit.Tree, key.Unit)
		return isOthers || key.Kind != Kind || key.Unit == "" || key.Org != place.Org || key.Project != place.Project || key.Workspace != cfg.Workspace || !matches(key)
	})
	entries = prefer(entries, func(e ledger.Entry) bool { return e.Key.Name == cfg.Name })
	return prefer(entries, func(e ledger.Entry) bool { return r.tree.IsUnit(e.Key.Unit) }), err
}

func (r *outputReader) readRemote(ctx context.Context, call terragrunt.Call, module tfmodule.Module, initArgs []string) (read terragrunt.Read, err error) {
	declared, _ := os.ReadFile(filepath.Join(call.Dir, module.Backend.At.Filename))
	question := fmt.Sprint(call.Unit, string(declared), initArgs)
	if known, asked := r.tree.answers.Load(question); asked {
		return known.(terragrunt.Read), nil
	}
	locks, _ := os.ReadFile(filepath.Join(call.Dir, tfmodule.LockFile))
	environ, err := providerCache(r.env).Offer(r.file(call, ".plugins"), tfmodule.ReadLocks(locks))
	if err != nil {
		return read, err
	}
	environ = slices.Concat(call.Environ, environ, []string{"TF_DATA_DIR=" + r.file(call, ".data"), "TF_WORKSPACE=" + r.tree.cfg.Workspace})
	if r.env.Looking {
		environ, initArgs = append(environ, withoutTables...), append(initArgs, "-lock=false")
	}
	// A backend's settings may hold secrets, which do not belong in arguments.
	init := "TF_CLI_ARGS_init=" + quoteWords(append([]string{"-input=false", "-no-color"}, initArgs...))
	_, err = r.tree.runTool(ctx, call.Dir, append(environ, init), "init")
	if failed, ok := errors.AsType[*proc.ExitError](err); ok && (strings.Contains(failed.Stderr, "Currently selected workspace") || r.env.Looking && lacksTables(failed.Stderr)) {
		return terragrunt.Read{Unit: call.Unit, Outputs: []byte("{}")}, nil
	}
	if err != nil {
		return read, err
	}
	if read.Outputs, err = r.tree.runTool(ctx, call.Dir, environ, "output", "-no-color", "-json"); err != nil {
		return read, err
	}
	if read.Unit = call.Unit; read.Unit == "" {
		recorded, _ := os.ReadFile(filepath.Join(r.file(call, ".data"), stateFile))
		address, _ := remoteAddress(recorded, environ)
		entries, err := r.entries(ctx, func(key ledger.Key) bool { return key.Address == address && r.tree.IsUnit(key.Unit) })
		if err != nil {
			return read, err
		}
		if len(entries) > 0 {
			read.Unit = r.tree.pathOf(entries[0])
		}
	}
	r.tree.answers.Store(question, read)
	return read, nil
}

// runTool runs a command of the tool that changes nothing, and so need not outlive Berth.
func (t *treeCopy) runTool(ctx context.Context, dir string, environ []string, args ...string) ([]byte, error) {
	tool, err := proc.LookPath(t.cfg.Tool)
	if err != nil {
		return nil, err
	}
	return proc.Output(ctx, proc.Command{Path: tool, Args: args, Dir: dir, Env: proc.Environ(append(slices.Clone(environ), "TF_INPUT=0")...)}, nil)
}
