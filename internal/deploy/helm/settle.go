package helm

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/removal"
)

// interrupted is the description of a revision that was left pending.
const interrupted = "Interrupted while Berth ran it"

// halfUninstalled is that of one which a rollback or a teardown left uninstalling.
const halfUninstalled = "Berth did not finish uninstalling it"

// settle returns the release's history, having noted in the ledger which revisions are Berth's, taken
// back its edits, and marked as failed one of its own that is pending or half uninstalled. No Helm of Berth's may be at work on the release.
func (r *release) settle(ctx context.Context) (history, error) {
	h, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	for _, a := range r.attempts {
		if err := r.settleAttempt(ctx, a, h); err != nil {
			return nil, err
		}
	}
	for _, v := range h {
		if err := r.setManifest(ctx, v, unedited(v.Manifest)); err != nil {
			return nil, err
		}
	}
	latest := h.latest()
	if latest == nil || !latest.isPending() {
		return h, nil
	}
	if a := r.attempts.maker(latest, h); a != nil {
		r.env.Logf("Marking revision %d as failed: run %s left it %s", latest.Number, a.entry.Run, latest.Info.Status)
		latest.Info.Status, latest.Info.Description = failed, interrupted
		return h, rewrite(ctx, r.Client, latest)
	}
	return h, nil
}

func (r *release) settleAttempt(ctx context.Context, a *attempt, h history) error {
	changed := false
	if v := a.revision(h); a.Made == "" && (v != nil || !a.entry.Idle) {
		changed = true
		a.expectChange(v != nil)
		if v != nil {
			if err := errors.Join(r.hideHooks(ctx, v), r.noteCreated(ctx, a, v)); err != nil {
				return err
			}
			a.Made, a.Content = v.uid(), v.content()
		}
	}
	for i, b := range a.Rollbacks {
		if v := b.revision(h); b.Made == "" && v != nil {
			if err := r.noteRemade(ctx, b); err != nil {
				return err
			}
			changed, a.Rollbacks[i].Made = true, v.uid()
		}
	}
	if a.Uninstall != "" {
		// Left so, it would stop every deployment until a plain uninstall, which spares nothing.
		if v := h.find(a.Uninstall); v != nil && v.Info.Status == uninstalling {
			r.env.Logf("Marking revision %d as failed: Berth left it %s", v.Number, uninstalling)
			v.Info.Status, v.Info.Description = failed, halfUninstalled
			if err := rewrite(ctx, r.Client, v); err != nil {
				return err
			}
		}
		changed, a.Uninstall = true, ""
	}
	if !changed {
		return nil
	}
	return a.save(ctx, r.env)
}

// noteCreated finds the objects that an attempt made with a revision.
func (r *release) noteCreated(ctx context.Context, a *attempt, v *revision) error {
	members, err := r.members(ctx, v.Manifest)
	if err != nil {
		return err
	}
	a.Created, a.Sets = nil, nil
	for _, m := range members {
		if m.live == nil || !r.owns(m.live) {
			continue
		}
		existed, looked := a.Existing[manifest.Address(m.Object)]
		// A name that the chart makes up is not the one it had in the dry run.
		if !looked {
			existed = m.live.GetCreationTimestamp().Time.Before(v.stored.GetCreationTimestamp().Time)
		}
		if !existed {
			a.Created, a.Sets = append(a.Created, referenceTo(m.live)), append(a.Sets, removal.SetsAmong(m.live)...)
		}
	}
	if !a.MakesNamespace {
		return nil
	}
	now, err := r.Client.Identity(ctx)
	if a.Cluster.Namespace = now.Namespace; now.Namespace != "" {
		a.Namespace = reference{APIVersion: "v1", Kind: manifest.Namespace, Name: r.Client.Namespace, UID: string(now.Namespace)}
	}
	return err
}

// noteRemade finds the objects that a rollback made again.
func (r *release) noteRemade(ctx context.Context, b rollback) error {
	for i, ref := range b.Missing {
		live, err := r.Client.Get(ctx, ref.object())
		if err != nil {
			return err
		}
		if live != nil && r.owns(live) {
			b.Missing[i] = referenceTo(live)
		}
	}
	return nil
}

// deletesAll follows the advice to uninstall.
const deletesAll = ", which deletes all of its objects, volume claims too"

// checkIdle refuses a release on which somebody else's Helm is at work, or died. It must be settled.
func (r *release) checkIdle(h history) error {
	latest := h.latest()
	if latest == nil || !latest.isPending() {
		return nil
	}
	fix := r.hint("rollback")
	if len(h) == 1 {
		fix = r.hint("uninstall") + deletesAll
	}
	return fmt.Errorf("revision %d of release %s is %s, and no run of this Berth made it; wait for the Helm that is at work on it or, if that has died, run %s",
		latest.Number, r.Release, latest.Info.Status, fix)
}
