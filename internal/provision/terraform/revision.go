package terraform

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/berth-cd/berth/internal/ledger"
)

// carryOut applies a forward plan under a revision: recorded before the change, and corrected after it.
func (w *workdir) carryOut(ctx context.Context, p plan, guard ledger.Guard) error {
	// The name is random so that a call whose folder was lost adds to its earlier record.
	revision, err := once(w, p.Name+"-revision", func() (ledger.Revision, error) {
		revision := w.revisionFor(p, rand.Text(), guard)
		cfg := w.cfg
		cfg.ProviderOf = p.ProviderOf
		var err error
		if cfg.Providers, err = w.providerBlocks(); err != nil {
			return revision, err
		}
		revision.Config, err = json.Marshal(cfg)
		return revision, err
	})
	if err != nil {
		return err
	}
	if !p.Destroy {
		w.protect = guard.Protect
	}
	var branch ledger.Branch
	if !p.Destroy {
		branch = w.env.Place.Branch
	}
	if err := w.touch(ctx, p.Name, w.implicitOrigin(), branch); err != nil {
		return err
	}
	if !p.Idle {
		if err := w.do(p.Name+"-intent", func() error { return w.env.SaveRevision(ctx, revision) }); err != nil {
			return err
		}
	}

	reason := "an apply"
	if p.Destroy {
		reason = "a destroy"
	}
	e, applyErr := w.applyPlan(ctx, p, reason)
	revision.Succeeded, revision.State = applyErr == nil, e.version
	switch {
	case e.untouched:
		revision.Idle, revision.Changes, revision.Status = true, nil, ledger.Undone
	case applyErr != nil && !e.doubtful:
		revision.Changes = w.changesMade(ctx, p)
	}
	return errors.Join(applyErr, w.do(p.Name+"-outcome", func() error { return w.env.SaveRevision(ctx, revision) }))
}

// revisionFor returns the record of a plan, less its config.
func (w *workdir) revisionFor(p plan, name string, guard ledger.Guard) ledger.Revision {
	revision := w.env.NewRevision(w.key, name)
	revision.Destroy, revision.Idle, revision.Guard = p.Destroy, p.Idle, guard
	revision.Targeted, revision.Covers, revision.Changes = p.Targeted, p.Covers, p.Changes
	return revision
}

// guardFor adds, for a destroy, what the key's applies protect.
func (w *workdir) guardFor(destroy bool, guard ledger.Guard) ledger.Guard {
	if !destroy {
		return guard
	}
	return guard.With(ledger.Guard{Protect: w.protect})
}

func (w *workdir) implicitOrigin() *ledger.Origin {
	if origin := w.env.Place.Origin(w.cfg.Dir); origin.Name() == w.cfg.Name {
		return &origin
	}
	return nil
}

// changesMade tells what a failed apply got done. If the state cannot be read, all of it may have been.
func (w *workdir) changesMade(ctx context.Context, p plan) []ledger.Change {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), afterwards)
	defer cancel()
	if printed, err := w.read(ctx, command{name: p.Name + "-after", verb: "show", flags: []string{"-json"}}); err == nil {
		if changes, err := p.made(printed); err == nil {
			return changes
		}
	}
	return p.Changes
}
