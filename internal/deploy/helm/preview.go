package helm

import (
	"context"
	"strings"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/compare"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/step"
)

// look returns a release, without its lock, and its history as settle would leave that.
func look(ctx context.Context, env *step.Env, name string, keys common) (*release, history, error) {
	r, err := connect(ctx, env, name, keys)
	if err != nil {
		return nil, nil, err
	}
	if r.service, err = service.Of(env); err != nil {
		return nil, nil, err
	}
	if err := r.readLedger(ctx); err != nil {
		return nil, nil, err
	}
	h, err := r.history(ctx)
	if err != nil || h.live() == nil {
		return r, h, err
	}
	if latest := h.latest(); latest.isPending() && r.attempts.maker(latest, h) != nil {
		latest.Info.Status, latest.Info.Description = failed, interrupted
	}
	return r, h, r.hideValues(ctx, h.live())
}

func previewDeploy(ctx context.Context, env *step.Env, spec deploySpec) (step.Preview, error) {
	r, h, err := look(ctx, env, "", spec.common)
	if err != nil {
		return step.Preview{}, err
	}
	d, outlook := deployer{r, spec}, new(compare.Outlook)
	if err := d.admit(h); err != nil {
		outlook.Denials = append(outlook.Denials, err.Error())
	}
	if err := d.checkHelm(ctx); err != nil {
		return step.Preview{}, err
	}
	call, err := d.invocation(h)
	if err != nil {
		return step.Preview{}, err
	}
	if call.flags.Has("--post-renderer") {
		outlook.Doubt(chart.Unrendered)
	}
	call.flags = call.flags.ForPreview()
	c, err := d.service.LayChart(ctx, &service.Reader{Env: env, Number: h.next()}, d.helm)
	if err != nil {
		return step.Preview{}, err
	}
	planned, err := d.foresee(ctx, h, c, call, outlook)
	if err != nil {
		return step.Preview{}, err
	}
	err = d.compare(ctx, h, planned, call, outlook)
	return outlook.Preview(d.newAttempt(0).entry, d.outputs(h.next(), c.Name, c.Version)), err
}

// Flags of an upgrade that `helm template` does not take.
var upgradeSwitches = []string{"--install", "-i", "--reuse-values", "--reset-values", "--reset-then-reuse-values", "--cleanup-on-fail"}

// foresee returns the revision of Helm's dry run or, where that fails for what may yet change, of a template.
func (d deployer) foresee(ctx context.Context, h history, c *chart.Chart, call invocation, outlook *compare.Outlook) (*revision, error) {
	missing, err := d.checkStorage(ctx, true)
	if missing {
		outlook.Doubt("the namespace " + d.Client.Namespace + " does not exist yet")
	} else if err != nil && !cluster.IsDenied(err) {
		return nil, err
	}
	planned, dryRunErr := d.dryRun(ctx, c, call)
	const templated = ", so the chart was only templated"
	switch latest := h.latest(); {
	case dryRunErr == nil:
		return planned, nil
	case strings.Contains(dryRunErr.Error(), "no matches for kind"):
		outlook.Doubt("a kind is yet to be defined" + templated)
	case latest != nil && (latest.Info.Description == interrupted || len(outlook.Denials) > 0):
		outlook.Doubt("Helm makes no dry run on the release as it is" + templated)
	case c.HasUnknowns:
		outlook.Doubt(compare.Unknowns)
		outlook.Doubt("Helm's dry run takes no placeholder" + templated)
	default:
		return nil, dryRunErr
	}
	flags := call.flags.Without(upgradeSwitches...).WithoutValued("--history-max")
	if call.command == "upgrade" && h.live() != nil {
		flags = append(flags, "--is-upgrade")
	}
	text, _, err := d.template(ctx, c, flags)
	return &revision{Manifest: text}, err
}

// compare adds what Helm would do on its way from the live revision to a planned one. A dry run on the
// server could not tell, since it would remove none of the fields that Helm has set.
func (d deployer) compare(ctx context.Context, h history, planned *revision, call invocation, outlook *compare.Outlook) (err error) {
	var before members
	if live := h.live(); live != nil {
		if before, err = d.members(ctx, live.Manifest); err != nil {
			return err
		}
	}
	after, err := d.members(ctx, planned.Manifest)
	if err != nil {
		return err
	}
	counts, err := d.autoscaled(ctx, before, after, before.has)
	if err != nil {
		return err
	}
	faults := cluster.Concurrently(after, func(m *member) error { return d.vet(ctx, m, after, planned) })
	for i, m := range after {
		if faults[i] != nil && !manifest.HasPlaceholder(m.Object) && !cluster.IsDenied(faults[i]) && !cluster.IsMissingNamespace(faults[i]) {
			outlook.Denials = append(outlook.Denials, faults[i].Error())
		}
		if !m.served {
			outlook.Doubt("the kind " + m.GetKind() + " is yet to be defined")
		}
		next, err := merged(m, before, counts)
		if err != nil {
			return err
		}
		outlook.Add(m.live, next)
	}
	for _, m := range before {
		if call.command == "upgrade" && m.live != nil && !isKept(m.live) && !after.has(m.Object) {
			outlook.Add(m.live, nil)
		}
	}
	return nil
}

// merged returns what Helm makes of a member, coming from others.
func merged(m *member, from members, counts []keptCount) (*manifest.Object, error) {
	if m.live == nil {
		return m.Object, nil
	}
	var previous *manifest.Object
	if former := from.find(m.Object); former != nil {
		previous = former.Object
	}
	next := compare.Merged(m.live, previous, m.Object)
	_, stated := manifest.Replicas(m.Object)
	switch {
	case isAmong(m, counts):
		return next, manifest.SetReplicas(next, replicas(m.live))
	case manifest.HasReplicas(next) && !stated:
		return next, manifest.SetReplicas(next, helmsCount(m, from))
	}
	return next, nil
}

func previewDelete(ctx context.Context, env *step.Env, spec deleteSpec) (step.Preview, error) {
	r, h, err := look(ctx, env, spec.ReleaseName, spec.common)
	if err != nil {
		return step.Preview{}, err
	}
	entry, outlook := env.NewRevision(r.key, "teardown"), new(compare.Outlook)
	if entry.Destroy = true; h.live() == nil || spec.DryRun {
		return outlook.Preview(entry, nil), nil
	}
	if err := r.checkIdle(h); err != nil {
		outlook.Denials = append(outlook.Denials, err.Error())
	}
	doomed, err := r.doomed(ctx, h.latest())
	for _, m := range doomed {
		outlook.Add(m.live, nil)
	}
	return outlook.Preview(entry, nil), err
}
