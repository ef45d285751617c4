package terraform

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/provision/terraform/plugins"
	"github.com/berth-cd/berth/internal/provision/terraform/tfmodule"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

const dataDir = ".terraform"

// workdir is a config laid out in a call's folder, initialised, with its key locked.
//
// Everything it does is recorded under its name, so a call that is picked up after a crash goes
// through the same motions and repeats nothing. Above all, it does not lay out the state twice.
type workdir struct {
	env    *step.Env
	name   string
	cfg    config
	module tfmodule.Module
	in     inputs
	site   site
	// root is the working copy, dir the module in it, and cwd the path by which the tool is told of dir.
	root, dir, cwd string

	key ledger.Key
	// local is where the module itself would put its state, if not in a remote backend.
	local string
	init  initialised
	// generation is the key's when it was locked.
	generation int
	// changedBefore says that this very call began that generation, in a folder that is gone.
	changedBefore bool
	// protect is the entry's Protect, as it is to be stored.
	protect []string
	// unmade says that a look has found no state in the backend, nor the place for one.
	unmade bool
}

// site is where a workdir's files come from: a plain copy of a store, or Terragrunt.
type site interface {
	// layOut writes the files, and sets the workdir's root and dir.
	layOut(ctx context.Context, how opening) error
	// settle is called once the inputs are written, and ready once the module is initialised and locked.
	settle() error
	ready(ctx context.Context) error
	// owns reports whether a path of the working copy is this workdir's to record.
	owns(name string) bool
	// erases reports whether a location on disk goes when the step ends.
	erases(location string) bool
	// whereabouts lists the places where a file of the working copy may be found if the call is cut off.
	whereabouts(location string) []string
	// conclude is told how the work went, and returns how it has gone in the end.
	conclude(ctx context.Context, err error) error
	close()
}

// opening says how to open a workdir.
type opening struct {
	hold   step.Hold
	shared bool
	// key, if set, is where the config must lead. Nothing is then created on the way, such as a workspace.
	key *ledger.Key
	// existing refuses to create a workspace.
	existing bool
	// planned is the snapshot of what planning left in an earlier working copy, and plannedIn where the tool worked there.
	planned, plannedIn string
	// lend is the store whose credentials init may use.
	lend *source.Store
	// replay leaves out the flags that spoke only for the run that gave them.
	replay bool
	// unblocking opens a key even though it is blocked by an unsaved or unsettled state.
	unblocking bool

	// The rest is for Terragrunt. tree is the working copy, if the unit is to share one.
	tree *treeCopy
	// action is what Terragrunt is told to do, which picks the hooks and arguments.
	action []string
	// asApplied gives a unit the outputs that it was applied with, and not its dependencies' present ones.
	asApplied bool
}

func open(ctx context.Context, env *step.Env, name string, cfg config, how opening) (_ *workdir, err error) {
	w := &workdir{env: env, name: name, cfg: cfg}
	if w.site = (plainSite{w}); cfg.Unit != nil {
		w.site = &unitSite{workdir: w}
	}
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	if err := env.Hide(ctx, cfg.Hidden...); err != nil {
		return nil, err
	}
	if err := w.layOut(ctx, how); err != nil {
		return nil, err
	}
	// A held state must be in place for init, which installs the providers that it names.
	// A backend's address, on the other hand, is known only after init.
	steps := []func(context.Context, opening) error{w.initialise, w.claim}
	if w.held() {
		slices.Reverse(steps)
	}
	for _, next := range steps {
		if err := next(ctx, how); err != nil {
			return nil, err
		}
	}
	if err := w.site.ready(ctx); err != nil || !w.unmade {
		return w, err
	}
	return w, w.detach(ctx)
}

func (w *workdir) held() bool { return isHeld(w.local) }

func (w *workdir) path(parts ...string) string {
	return filepath.Join(append([]string{w.dir}, parts...)...)
}

// private is a path beside the working copy.
func (w *workdir) private(name string) string { return filepath.Join(w.env.Record(w.name), name) }

func once[T any](w *workdir, name string, work func() (T, error)) (T, error) {
	return step.Once(w.env, w.name+"."+name, work)
}

func (w *workdir) do(name string, work func() error) error {
	return step.Do(w.env, w.name+"."+name, work)
}

// layOut writes the working copy and the inputs, and finds out who keeps the state.
func (w *workdir) layOut(ctx context.Context, how opening) (err error) {
	if err := os.MkdirAll(w.private(""), 0o700); err != nil {
		return err
	}
	if err := w.site.layOut(ctx, how); err != nil {
		return err
	}
	w.cwd = w.dir
	if err := w.readModule(); err != nil {
		return err
	}
	w.in, err = once(w, "inputs", func() (inputs, error) { return writeInputs(ctx, w.env, w.private(""), w.cfg, w.module) })
	if err != nil {
		return err
	}
	if how.replay {
		for command, flags := range w.in.Flags {
			w.in.Flags[command] = flags.without(oneOffFlags)
		}
	}
	if err := w.site.settle(); err != nil {
		return err
	}
	settings, err := w.in.backendSettings(w.dir)
	if err != nil && w.module.Backend != nil && w.module.Backend.Type == "local" {
		return err
	}
	if w.module.Backend == nil && len(w.in.BackendFiles) > 0 && (w.cfg.Unit == nil || !w.cfg.Unit.All) {
		return errors.New(noBackendBlock)
	}
	if w.local, err = localState(w.module, settings, w.cfg.Workspace); err != nil {
		return err
	}
	// Terragrunt's functions give absolute paths, which may well lead into the working copy or just beside it.
	if path.IsAbs(w.local) && w.site.erases(w.local) {
		w.local, err = filepath.Rel(filepath.Join(w.root, w.cfg.Dir), w.local)
	}
	return err
}

func (w *workdir) readModule() (err error) {
	if w.module, err = tfmodule.Read(source.Folder(w.root), w.inCopy(w.dir), isTofu(w.cfg.Tool)); err != nil {
		return fmt.Errorf("reading the module: %w", err)
	}
	if w.module.Empty {
		return fmt.Errorf("%s has no .tf files; name the folder of the root module", w.cfg.Dir)
	}
	return nil
}

// inCopy turns a location in the working copy into a path from its root.
func (w *workdir) inCopy(location string) string {
	return path.Clean("." + strings.TrimPrefix(location, w.root))
}

const noBackendBlock = `the step has a backendConfig, but the module declares no backend for it to configure; add a block such as terraform { backend "s3" {} }, or remove backendConfig`

// writeOverlays adds what an earlier init, and an earlier plan, left in their working copies.
func (w *workdir) writeOverlays(ctx context.Context, planned string) error {
	for _, overlay := range []string{w.cfg.Overlay, planned} {
		if overlay == "" {
			continue
		}
		files, err := source.Open(ctx, w.env, overlay)
		if err == nil {
			err = files.WriteOver(w.root)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// capture stores what the tool has added to the working copy, less the state and Berth's own files.
// With installed, it includes what lets a later copy do without init: the links to providers and
// the backend's settings, credentials and all.
func (w *workdir) capture(ctx context.Context, installed bool) (string, error) {
	moduleDir := w.inCopy(w.dir)
	left := []string{stateFile, stateFile + ".backup", workspacesDir, erroredFile}
	if !installed {
		left = append(left, dataDir+"/providers", dataDir+"/"+stateFile, dataDir+"/environment")
	}
	return source.Capture(ctx, w.env, w.root, source.Touched(w.root, func(name string, _ bool) bool {
		base := path.Base(name)
		return w.site.owns(name) && base != ".git" && !strings.HasPrefix(base, tfmodule.OwnPrefix) &&
			!slices.ContainsFunc(left, func(own string) bool { return name == path.Join(moduleDir, own) })
	}))
}

// conclude ends the work. Unless that stops at a question, Terragrunt then runs its last hooks.
func (w *workdir) conclude(ctx context.Context, result unitResult, err error) (unitResult, error) {
	defer w.close()
	if result.Wait != nil {
		return result, err
	}
	return result, w.site.conclude(ctx, err)
}

func (w *workdir) close() { w.site.close() }

func providerCache(env *step.Env) plugins.Cache {
	return plugins.Cache(filepath.Join(env.Cache, "providers"))
}
