package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// A StatefulSet's volume claims are in no manifest, and yet a change of its replica count may delete them.

// span is some pods of a StatefulSet, counted from its first, without the one at To.
type span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// claims names the volume claims of some pods of a StatefulSet.
func claims(set *manifest.Object, pods span) (all members) {
	for _, claim := range manifest.Claims(set, pods.From, pods.To) {
		all = append(all, &member{Object: claim})
	}
	return all
}

// mayShed reports whether a live StatefulSet deletes claims when it is scaled down, now or by its manifest.
func mayShed(m *member) bool { return manifest.ShedsClaims(m.Object) || manifest.ShedsClaims(m.live) }

// isRenumbered reports whether its manifest would make it shed claims by moving its ordinals.
func isRenumbered(m *member) bool {
	return mayShed(m) && manifest.FirstOrdinal(m.Object) != manifest.FirstOrdinal(m.live)
}

// goesWithPod reports whether a live claim is deleted as soon as its pod has stopped.
func goesWithPod(live *manifest.Object) bool {
	return slices.ContainsFunc(live.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" })
}

// readClaims gives claims their live forms. One that the account may not read is taken to exist.
func (r *release) readClaims(ctx context.Context, all members) error {
	return all.each(func(m *member) (err error) {
		if m.live, err = r.Client.Get(ctx, m.Object); apierrors.IsForbidden(err) {
			m.live, err = m.Object, nil
		}
		return err
	})
}

// noteClaims records which claims an attempt will have its StatefulSets make, and which delete.
func (d deployer) noteClaims(ctx context.Context, a *attempt, before, after members) error {
	a.Grown = map[string]span{}
	for _, m := range after {
		if manifest.KindOf(m.Object) != manifest.StatefulSet {
			continue
		}
		grown := span{replicas(m.live), helmsCount(m, before)}
		added := claims(m.Object, grown)
		var shed members
		if m.live != nil && mayShed(m) {
			staying := claims(m.Object, span{0, grown.To})
			shed = slices.DeleteFunc(claims(m.live, span{0, grown.From}), func(c *member) bool { return staying.has(c.Object) })
		}
		if err := d.readClaims(ctx, slices.Concat(added, shed)); err != nil {
			return err
		}
		// A new pod may come upon an old claim.
		for i := grown.From; i < grown.To; i++ {
			if slices.ContainsFunc(claims(m.Object, span{i, i + 1}), func(c *member) bool { return added.find(c.Object).live != nil }) {
				grown.From = i + 1
			}
		}
		a.Grown[manifest.Address(m.Object)] = grown
		for _, c := range shed {
			if c.live != nil {
				d.env.Logf("Warning: scaling %s down may delete %s, which holds data", d.Client.Name(m.Object), d.Client.Name(c.live))
				a.Dropped = append(a.Dropped, referenceTo(c.live))
			}
		}
	}
	return nil
}

// grown returns the pods of a StatefulSet whose claims are all the run's.
func (u *undoer) grown(set *manifest.Object) (pods span) {
	for _, a := range u.own {
		next := a.Grown[manifest.Address(set)]
		if next.From > pods.To || pods.From >= pods.To {
			pods.From = max(pods.From, next.From)
		}
		pods.To = max(pods.To, next.To)
	}
	return pods
}

// leastCount is how near a live StatefulSet can come to its manifest's count, losing only pods that the run added.
func (u *undoer) leastCount(m *member) int64 {
	running, own := replicas(m.live), u.grown(m.Object)
	if running > own.To {
		return running
	}
	return min(running, max(own.From, restoredCount(m)))
}

func restoredCount(m *member) int64 {
	if count, stated := manifest.Replicas(m.Object); stated {
		return count
	}
	return 1
}

// shed takes from the restored StatefulSets the pods that pinCounts left them, or holds their claims for consent.
func (u *undoer) shed(ctx context.Context, restored members) error {
	sets := slices.DeleteFunc(slices.Clone(restored), func(m *member) bool {
		return m.live == nil || manifest.KindOf(m.Object) != manifest.StatefulSet
	})
	if len(sets) == 0 {
		return nil
	}
	counts, err := u.autoscaled(ctx, nil, restored, u.isCreated)
	if err != nil {
		return err
	}
	var errs []error
	for _, m := range sets {
		switch {
		case isRenumbered(m):
			errs = append(errs, fmt.Errorf("%s keeps its ordinals and replicas: putting them back would delete volume claims", u.Client.Name(m.live)))
		case !isAmong(m, counts):
			errs = append(errs, u.shrink(ctx, m))
		}
	}
	return errors.Join(errs...)
}

func (u *undoer) shrink(ctx context.Context, m *member) error {
	name, running, least := u.Client.Name(m.live), replicas(m.live), u.leastCount(m)
	if _, stated := manifest.Replicas(m.Object); stated && least > restoredCount(m) && mayShed(m) {
		u.summary += fmt.Sprintf("; %s keeps %d replicas, since fewer would delete volume claims that this run did not create", name, least)
	}
	if least == running {
		return nil
	}
	if manifest.ShedsClaims(m.live) && !u.plan.Guard.AllowDataLoss {
		var held []heldObject
		for _, c := range claims(m.live, span{least, running}) {
			held = append(held, heldObject{string(m.live.GetUID()), u.Client.Name(c.Object)})
		}
		if slices.ContainsFunc(held, func(object heldObject) bool { return !slices.Contains(u.approved, object) }) {
			u.held, u.oversized = append(u.held, held...), true
			return nil
		}
	}
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := u.find(ctx, referenceTo(m.live))
		if err == nil && replicas(live) != running {
			err = fmt.Errorf("%s: somebody else has just scaled or deleted it", name)
		}
		if err != nil {
			return err
		}
		return u.scale(ctx, live, least)
	})
	if err != nil {
		return fmt.Errorf("cannot put back %w", err)
	}
	u.shrunk = true
	u.env.Logf("%s is scaled down to %d", name, least)
	return nil
}
