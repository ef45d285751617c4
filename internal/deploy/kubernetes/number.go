package kubernetes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/harness"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
)

// render gives the release its number, and fills its entries from the service's manifests. It
// returns the ConfigMaps and Secrets of which a canary or a colour is to have copies.
func (r *release) render(ctx context.Context) (copied []*manifest.Object, err error) {
	// A canary and what follows it in the run are one release, and so are the attempts at a step.
	last, found := r.history.deployments().last()
	if found && slices.ContainsFunc(r.own(), func(own revision) bool { return own.ID == last.ID }) && (last.Operation == opCanary || !last.Succeeded) {
		rendered, err := r.renderAs(ctx, last.Number)
		if err != nil {
			return nil, err
		}
		return r.fillNumbered(ctx, rendered, last.Number)
	}
	highest := 0
	for _, earlier := range r.all {
		highest = max(highest, earlier.Number)
	}
	if latest, found := r.all.standing().deployments().last(); found && latest.ID != last.ID && latest.Service != "" && latest.Service != r.env.Target.Service {
		r.env.Logf("Warning: service %s has deployed under this releaseName too, and K8sDelete of the release would delete both; give each its own", latest.Service)
	}
	rendered, err := r.renderAs(ctx, highest+1)
	if err != nil {
		return nil, err
	}
	live, err := r.liveNumber(ctx, rendered.Numbered)
	if err == nil && live > highest {
		r.env.Logf("Going on from release %d, which the cluster has", live)
		highest = live
		rendered, err = r.renderAs(ctx, highest+1)
	}
	if err != nil {
		return nil, err
	}
	return r.fillNumbered(ctx, rendered, highest+1)
}

// fillNumbered is fill. A preview keeps the live release's number in the names, so that a ConfigMap changes only with its content.
func (r *release) fillNumbered(ctx context.Context, rendered service.Rendering, number int) (copied []*manifest.Object, err error) {
	shown := number
	if r.looking {
		if shown, _, err = r.liveShape(ctx, rendered.Numbered); err != nil {
			return nil, err
		}
		shown = cmp.Or(shown, number)
	}
	copied = r.fill(rendered, shown)
	r.revision.Number = number
	return copied, nil
}

// liveShape returns the number, or 0, and any colour of the release that has the traffic.
func (r *release) liveShape(ctx context.Context, configuration []*manifest.Object) (number int, color string, err error) {
	// What the earlier steps of a preview have recorded is not live.
	made := r.history.standing().where(func(earlier revision) bool { return !r.env.Looking || earlier.Run != r.env.Run })
	latest, found := made.of(opRolling, opBlueGreen).last()
	if !found {
		number, err = r.numberInUse(ctx, configuration)
		return number, "", err
	}
	if latest.Operation != opBlueGreen {
		return latest.Number, "", nil
	}
	deployed, err := latest.load(ctx, r.env)
	if err != nil {
		return 0, "", err
	}
	primary, err := r.Client.Get(ctx, deployed.Routing.Primary)
	if serving, found := made.of(opBlueGreen).where(func(earlier revision) bool { return earlier.Color == colorOf(primary) }).last(); found {
		return serving.Number, serving.Color, err
	}
	return latest.Number, "", err
}

func (r *release) renderAs(ctx context.Context, number int) (service.Rendering, error) {
	svc, err := service.Of(r.env)
	if err != nil {
		return service.Rendering{}, err
	}
	rendered, err := svc.Render(ctx, r.env, service.Request{Target: r.Target, Number: number})
	if err != nil {
		return service.Rendering{}, err
	}
	content, err := json.Marshal(rendered.Objects)
	r.Digest = fmt.Sprintf("%x", sha256.Sum256(content))
	return rendered, err
}

func (r *release) fill(rendered service.Rendering, number int) (copied []*manifest.Object) {
	r.revision.Number, r.Hidden, r.unrendered = number, rendered.Hidden, rendered.Unrendered
	if number > 0 {
		manifest.Rename(rendered.Objects, rendered.Numbered, strconv.Itoa(number))
	}
	for _, o := range rendered.Objects {
		e := &entry{Object: o}
		if slices.Contains(rendered.Numbered, o) {
			e.Role = numbered
		}
		r.Entries = append(r.Entries, e)
	}
	return rendered.Suffixed
}

// latestNumber is that of the service's newest release that stands, or 0.
func (r *release) latestNumber() int {
	latest, _ := r.history.standing().deployments().last()
	return latest.Number
}

// liveNumber returns the highest number of which the cluster knows: from Harness's history or, where
// that or Berth's own is lost or out of reach, from the names that the workloads use.
func (r *release) liveNumber(ctx context.Context, configuration []*manifest.Object) (int, error) {
	theirs, err := harness.Read(ctx, r.Client, r.Release)
	if err != nil {
		return 0, err
	}
	for _, fault := range theirs.Faults {
		r.env.Logf("Warning: %v", fault)
	}
	inUse, err := r.numberInUse(ctx, configuration)
	return max(theirs.Number, inUse), err
}

// numberInUse returns the highest number under which the release's live workloads name any of some ConfigMaps and Secrets.
func (r *release) numberInUse(ctx context.Context, configuration []*manifest.Object) (int, error) {
	live, err := listBeside(ctx, r.Client, configuration, workloadKinds...)
	own := where(live, func(o *manifest.Object) bool { return manifest.Owner(o) == r.Release })
	highest := 0
	for _, reference := range manifest.References(own) {
		for _, o := range configuration {
			suffix, _ := reference.SuffixOf(o)
			digits, found := strings.CutPrefix(suffix, "-")
			// CONF-2024 may as well be the whole name of another object.
			if number, err := strconv.ParseUint(digits, 10, 31); found && err == nil && !slices.ContainsFunc(configuration, reference.IsTo) {
				highest = max(highest, int(number))
			}
		}
	}
	return highest, err
}
