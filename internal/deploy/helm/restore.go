package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/ledger"
)

// restore returns the revision that puts the release back, having made it if need be. If the workloads
// went back but something else did not, it returns that revision with the error.
func (u *undoer) restore(ctx context.Context, h history) (*revision, error) {
	last, latest := u.own[len(u.own)-1], h.latest()
	repeated := last.rolledBackTo(latest, h)
	if repeated && latest.Info.Status == deployed {
		u.summary = u.backAt(latest, h)
		return latest, nil
	}
	target, err := u.target(h)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(u.hideValues(ctx, latest), u.hideValues(ctx, target), u.hideHooks(ctx, target), u.checkHelm(ctx)); err != nil {
		return nil, err
	}
	flags, err := u.flags("Rollback", u.keys.CommandFlags)
	if err != nil {
		return nil, err
	}
	current, err := u.members(ctx, latest.Manifest)
	if err != nil {
		return nil, err
	}
	wanted, err := u.members(ctx, target.Manifest)
	if err != nil {
		return nil, err
	}
	b := rollback{Number: h.next(), Content: target.content()}
	if !repeated {
		b.Templates = current.templates()
	}
	for _, m := range wanted {
		if m.served && m.live == nil {
			b.Missing = append(b.Missing, referenceTo(m.Object))
		}
	}
	last.Rollbacks = append(last.Rollbacks, b)
	if err := last.save(ctx, u.env); err != nil {
		return nil, err
	}
	u.env.Logf("Going back to revision %d", target.Number)
	e := u.escort(target)
	e.waits, e.options = waits(flags), u.goingBack(target)
	if e.counts, err = u.pinCounts(ctx, target, current, wanted); err != nil {
		return nil, err
	}
	if err := u.guard(ctx, latest, current, wanted); err != nil {
		return nil, err
	}
	h, err = u.change(ctx, e, "", "rollback", chart.Args{strconv.Itoa(target.Number)}, flags.Without("--force-conflicts"), u.applyFlags(flags, target))
	latest = h.latest()
	switch made := latest != nil && last.rolledBackTo(latest, h); {
	case err != nil && made && latest.Number == b.Number && ctx.Err() == nil:
		return u.partly(ctx, h, wanted, err)
	case err != nil:
		return nil, err
	case !made:
		return nil, fmt.Errorf("somebody else has changed release %s during its rollback; see %s", u.Release, u.hint("history"))
	}
	u.summary = u.backAt(latest, h)
	return latest, nil
}

// partly is restore's result once Helm has failed. It goes on past an object that it cannot change, so
// it may have put back the others. Before has them as they were when it began.
func (u *undoer) partly(ctx context.Context, h history, before members, cause error) (*revision, error) {
	v := h.latest()
	now, err := u.members(ctx, v.Manifest)
	if err != nil {
		return nil, errors.Join(cause, err)
	}
	var behind []string
	applied, running := failure.MatchString(v.Info.Description), true
	for _, m := range now {
		if earlier := before.find(m.Object); manifest.IsManaged(m.Object) && m.live != nil && earlier != nil && hasNewPods(earlier.live, m.live) {
			applied = true
		}
		if !u.isBack(ctx, m) {
			behind = append(behind, u.Client.Name(m.Object))
			running = running && !manifest.IsManaged(m.Object)
		}
	}
	if !applied {
		return nil, cause
	}
	if len(behind) < len(now) {
		u.summary = u.backAt(v, h)
	}
	if list := strings.Join(behind, ", "); list != "" {
		cause = fmt.Errorf("%s did not go back: %w", list, cause)
		if u.summary != "" {
			u.summary += ", except for " + list
		}
	}
	if !running {
		// The failed workloads still need what the run created.
		return nil, cause
	}
	return v, cause
}

// isBack reports whether a live object has all that its manifest says, apart from a replica count.
func (u *undoer) isBack(ctx context.Context, m *member) bool {
	if m.live == nil {
		return false
	}
	form := m.DeepCopy()
	if manifest.HasReplicas(form) {
		manifest.OmitReplicas(form)
	}
	applied, err := u.Client.Preview(ctx, form, m.live)
	if err != nil {
		// An account needs no right to change what Helm found unchanged.
		return apierrors.IsForbidden(err) && !manifest.IsManaged(form)
	}
	// Helm and the controllers have their own say in these.
	applied.Object["metadata"] = m.live.Object["metadata"]
	return !cluster.Differs(applied, m.live)
}

// good returns the last good attempt before the run's, or nil.
func (u *undoer) good() *attempt {
	start := slices.IndexFunc(u.entries, func(entry ledger.Revision) bool { return entry.ID == u.own[0].entry.ID })
	entry, _ := ledger.LastGood(u.entries[:start], u.env.Run)
	return u.attempts.find(entry.ID)
}

// sound returns the newest revision below a number that is no run's failure: that of a good attempt,
// which may be nil, or one that somebody else or a rollback deployed.
func (r *release) sound(h history, below int, good *attempt) *revision {
	return h.newest(func(v *revision) bool {
		if v.Number >= below {
			return false
		}
		a := r.attempts.maker(v, h)
		return v.wasDeployed() && (a == nil || a.rolledBackTo(v, h)) || good != nil && v.content() == good.Content
	})
}

// target is the last good revision, or what somebody else has deployed since, as far as Helm still
// has either. Else it is the one that was live.
func (u *undoer) target(h history) (*revision, error) {
	if good := u.good(); good != nil {
		if v := u.sound(h, u.own[0].Number, good); v != nil {
			if v.content() != good.Content {
				u.env.Logf("Revision %d is newer than that of run %s, the last good one, and is not this run's to undo", v.Number, good.entry.Run)
			}
			return v, nil
		}
		u.env.Logf("Helm no longer has the revision of run %s, the last good one", good.entry.Run)
	}
	if v := h.find(u.own[0].Live); v != nil {
		return v, nil
	}
	return nil, fmt.Errorf("release %s cannot be put back: Helm has pruned the revisions from before this run; deploy the earlier version again, and raise --history-max", u.Release)
}

func (u *undoer) backAt(v *revision, h history) string {
	place, content := "what was live before this run", v.content()
	theirs := h.newest(func(other *revision) bool { return u.attempts.maker(other, h) == nil && other.content() == content })
	switch good := u.good(); {
	case good == nil:
	case good.Content == content:
		place = "the release of run " + good.entry.Run
	case theirs != nil:
		place = fmt.Sprintf("what somebody else deployed in revision %d", theirs.Number)
	}
	return fmt.Sprintf("release %s is back at %s, as revision %d", u.Release, place, v.Number)
}
