package terraform

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/provision/terraform/sparse"
	"github.com/berth-cd/berth/internal/provision/terraform/terragrunt"
	"github.com/berth-cd/berth/internal/provision/terraform/tfmodule"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
)

// unitConfig is the part of a config that only a Terragrunt unit has.
type unitConfig struct {
	// Tree is the folder that the step names, and All says that it runs all the units there.
	Tree string `json:"tree"`
	All  bool   `json:"all,omitempty"`
	// Place tells apart the working copies of one tree that are given different backends.
	Place string `json:"place,omitempty"`
	// Filed is set in a revision's config: the path under which the ledger has the unit by now.
	Filed string `json:"filed,omitempty"`
	// After are the units of the step that this one depends on.
	After []string `json:"after,omitempty"`
	// Reads are the dependencies' outputs that it was evaluated with, and Mocked the mocks that stood in for any.
	Reads  []terragrunt.Read `json:"reads,omitempty"`
	Mocked []string          `json:"mocked,omitempty"`
}

func newUnitConfig(cfg config, all bool) *unitConfig {
	unit := &unitConfig{Tree: cfg.Dir, All: all}
	if len(cfg.BackendFiles)+len(cfg.BackendValues) > 0 {
		backend, _ := json.Marshal([]any{cfg.BackendFiles, cfg.BackendValues}) // They hold only text.
		sum := sha256.Sum256(backend)
		unit.Place = fmt.Sprintf("%x", sum[:4])
	}
	return unit
}

// treeCopy is the working copy of a Terragrunt step, which its units share.
//
// Terragrunt puts absolute paths into inputs and generated code, so the copy is at the same real
// path in every run, under a lock of its own. When the work is done it moves into the call's folder.
type treeCopy struct {
	*terragrunt.Tree
	cfg config
	// in are the step's inputs, as far as they do not depend on a module.
	in inputs
	// home is the fixed path, and parked where the copy is kept when it is not there.
	home, parked string

	// answers has the outputs of the remote states that have been read. No unit is read before it is done with.
	answers sync.Map
	// backends has the unit that uses each remote state.
	backends sync.Map
}

func openTree(ctx context.Context, env *step.Env, name string, cfg config, hold step.Hold) (*treeCopy, error) {
	program, err := terragrunt.Find()
	if err != nil {
		return nil, err
	}
	if err := env.Hide(ctx, cfg.Hidden...); err != nil {
		return nil, err
	}
	lock := ledger.Key{
		Kind: "terragrunt", Org: env.Place.Org, Project: env.Place.Project,
		Name: cfg.Name, Workspace: cfg.Workspace, Unit: cfg.Unit.Tree, Address: cfg.Unit.Place,
	}
	if err := errors.Join(env.Lock(ctx, lock, hold), os.MkdirAll(env.Fixed, 0o700)); err != nil {
		return nil, err
	}
	fixed, err := filepath.EvalSymlinks(env.Fixed)
	if err != nil {
		return nil, err
	}
	t := &treeCopy{cfg: cfg, home: filepath.Join(fixed, lock.ID()[:16]), parked: env.Record(name + ".tree")}
	t.in, err = step.Once(env, name+".tree-inputs", func() (inputs, error) {
		return writeInputs(ctx, env, env.Record(name+".tree-inputs"), cfg, tfmodule.Module{})
	})
	if err != nil {
		return nil, err
	}
	t.Tree = &terragrunt.Tree{Env: env, Program: program, Root: filepath.Join(t.repository(), cfg.Source.Prefix), Environ: t.in.Environ}
	t.Version = sync.OnceValues(func() ([]byte, error) { return t.runTool(context.WithoutCancel(ctx), t.Root, t.Environ, "-version") })

	if err := step.InFixed(fixed, t.unpark); err != nil {
		return nil, err
	}
	if err := step.Do(env, name+".tree", func() error { return t.write(ctx) }); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// pathOf returns where an entry's unit is in this tree, which may date from before the unit was moved.
func (t *treeCopy) pathOf(entry ledger.Entry) string {
	if at := slices.IndexFunc(entry.FormerUnits, t.IsUnit); at >= 0 && !t.IsUnit(entry.Key.Unit) {
		return entry.FormerUnits[at]
	}
	return entry.Key.Unit
}

func (t *treeCopy) repository() string {
	return filepath.Join(t.home, "copy", cmp.Or(t.cfg.Source.Folder, "repository"))
}

// unpark brings this call's copy to its home. A copy that is there belongs to a call whose lock was
// broken; it may hold unsaved state, so it is parked for that call, if that call still has a folder.
func (t *treeCopy) unpark() error {
	owner, _ := os.ReadFile(filepath.Join(t.home, step.OwnerFile))
	if string(owner) == t.parked {
		return nil
	}
	if os.Rename(t.home, string(owner)) != nil {
		if err := os.RemoveAll(t.home); err != nil {
			return err
		}
	}
	if err := os.Rename(t.parked, t.home); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Mkdir(t.home, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(t.home, step.OwnerFile), []byte(t.parked), 0o600)
}

func (t *treeCopy) close() {
	if owner, _ := os.ReadFile(filepath.Join(t.home, step.OwnerFile)); string(owner) == t.parked && t.Env.Breakdown.Err() == nil {
		// If this fails, the next run on the tree removes the copy.
		_ = os.Rename(t.home, t.parked)
	}
}

func (t *treeCopy) write(ctx context.Context) error {
	files, err := source.Open(ctx, t.Env, t.cfg.Source.Snapshot)
	if err != nil {
		return err
	}
	hints := slices.Clone(t.Environ)
	for _, variable := range t.cfg.Variables {
		hints = append(hints, variable.Value.String())
	}
	needed, err := sparse.Filter(files, t.cfg.Unit.Tree, hints)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(t.repository()), os.MkdirAll(filepath.Dir(t.Root), 0o700)); err != nil {
		return err
	}
	if err := files.WriteSome(t.Root, needed); err != nil {
		return err
	}
	if t.Env.Looking {
		if err := t.Disarm(!t.cfg.released); err != nil {
			return err
		}
	}
	return t.writeRepository()
}

// writeRepository makes just enough of a .git for get_repo_root and its kin, and for hooks that ask
// for the commit or the origin.
func (t *treeCopy) writeRepository() error {
	dir := filepath.Join(t.repository(), ".git")
	config := "[core]\n\trepositoryformatversion = 0\n"
	if t.cfg.Source.Repository != "" {
		config += "[remote \"origin\"]\n\turl = " + strconv.Quote(t.cfg.Source.Repository) + "\n"
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "objects"), 0o700),
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte(cmp.Or(t.cfg.Source.Commit, "ref: refs/heads/main")+"\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
	)
}
