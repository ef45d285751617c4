package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// rehearse finds what would make an attempt fail, and notes in it what exists now. It changes nothing,
// and returns the revision that Helm would make, and the live objects that it would take over.
func (d deployer) rehearse(ctx context.Context, a *attempt, h history, c *chart.Chart, call invocation) (planned *revision, adopted []*manifest.Object, err error) {
	if a.MakesNamespace, err = d.checkStorage(ctx, call.flags.Has("--create-namespace")); err != nil {
		return nil, nil, err
	}
	var before members
	if live := h.live(); live != nil {
		if err := d.hideValues(ctx, live); err != nil {
			return nil, nil, err
		}
		if before, err = d.members(ctx, live.Manifest); err != nil {
			return nil, nil, err
		}
	}
	if planned, err = d.dryRun(ctx, c, call); err != nil {
		return nil, nil, err
	}
	after, err := d.members(ctx, planned.Manifest)
	if err != nil {
		return nil, nil, err
	}
	if err := after.each(func(m *member) error { return d.vet(ctx, m, after, planned) }); err != nil {
		return nil, nil, err
	}
	a.Existing = map[string]bool{}
	for _, m := range after {
		if m.served {
			a.Existing[manifest.Address(m.Object)] = m.live != nil
		}
		if m.live != nil && !before.has(m.Object) {
			adopted = append(adopted, m.live)
		}
	}
	for _, m := range before {
		if call.command == "upgrade" && m.live != nil && manifest.HoldsData(m.live) && !isKept(m.live) && !after.has(m.Object) {
			d.env.Logf("Warning: Helm will delete %s, which holds data and is no longer in the chart", d.Client.Name(m.live))
			a.Dropped = append(a.Dropped, referenceTo(m.live))
		}
	}
	a.Templates = before.templates()
	if a.Autoscaled, err = d.autoscaled(ctx, before, after, before.has); err != nil {
		return nil, nil, err
	}
	return planned, adopted, d.noteClaims(ctx, a, before, after)
}

// checkStorage tries out what Helm does first: making a record in the namespace. It reports whether that is yet to be made.
func (d deployer) checkStorage(ctx context.Context, createsNamespace bool) (missing bool, err error) {
	probe := manifest.Named("v1", d.storage, d.Client.Namespace, "sh.helm.release.v1."+d.Release)
	switch err := d.Client.DryCreate(ctx, probe); {
	case cluster.IsMissingNamespace(err) && !createsNamespace:
		return true, fmt.Errorf("there is no namespace %s; create it, or add --create-namespace to the flags of Install", d.Client.Namespace)
	case cluster.IsDenied(err):
		return false, err
	default:
		return cluster.IsMissingNamespace(err), nil
	}
}

// dryRun returns the revision that Helm would make, and masks the Secrets among the hooks.
func (d deployer) dryRun(ctx context.Context, c *chart.Chart, call invocation) (*revision, error) {
	args := chart.Args{call.command, d.Release, "--namespace", d.Client.Namespace, "--dry-run=server", "--output", "json"}
	// With --debug, a failure would print the rendered text before its Secrets are known.
	flags := append(slices.Clone(call.flags), "--debug=false")
	printed, err := d.helm.Output(ctx, c.Dir, slices.Concat(args, call.own, c.Values, flags)...)
	if err != nil && strings.Contains(err.Error(), "no matches for kind") && (call.command == "install" || call.own.Has("--install")) {
		return d.templateInstead(ctx, c, flags, err)
	}
	if err != nil {
		return nil, err
	}
	planned := new(revision)
	// Helm may print a warning first.
	if at := strings.LastIndex("\n"+printed, "\n{"); at < 0 || json.NewDecoder(strings.NewReader(printed[at:])).Decode(planned) != nil {
		return nil, fmt.Errorf("the dry run of helm %s printed no release", call.command)
	}
	return planned, d.hideHooks(ctx, planned)
}

// templateInstead is for a chart that uses kinds from its own crds/, which Helm's dry run does not
// install and so cannot find. Any other kind that the cluster lacks gives that run's error.
func (d deployer) templateInstead(ctx context.Context, c *chart.Chart, flags chart.Args, dryRunErr error) (*revision, error) {
	text, definitions, err := d.template(ctx, c, flags)
	if err != nil {
		// Some flags of an upgrade are not those of a template.
		return nil, dryRunErr
	}
	defined, err := d.members(ctx, definitions)
	if err != nil {
		return nil, err
	}
	all, err := d.members(ctx, text)
	if slices.ContainsFunc(all, func(m *member) bool { return !m.served && !defined.defines(m.Object) }) {
		return nil, dryRunErr
	}
	return &revision{Manifest: text}, err
}

// template renders a chart's manifest, and its crds/, without a dry run.
func (d deployer) template(ctx context.Context, c *chart.Chart, flags chart.Args) (text, definitions string, err error) {
	documents, err := c.Template(ctx, d.Target, append(slices.Clone(flags), "--no-hooks"))
	var own, defining strings.Builder
	for _, document := range documents {
		if strings.Contains(document.Source, "/crds/") && !strings.Contains(document.Source, "/templates/") {
			defining.WriteString(document.Text)
		} else {
			own.WriteString(document.Text)
		}
	}
	return own.String(), defining.String(), err
}

func (all members) defines(o *manifest.Object) bool {
	return slices.ContainsFunc(all, func(m *member) bool { return manifest.Defines(m.Object, o) })
}

// vet asks the API server about an object, as Helm's dry run does not. It reports only what is sure to
// fail, since a hook or an earlier object may yet satisfy admission, and Helm has its own way to merge.
func (d deployer) vet(ctx context.Context, m *member, all members, planned *revision) error {
	if !m.served || all.defines(m.Object) {
		return nil
	}
	if m.live != nil {
		// Helm asks for no change where there is none, so being denied one proves nothing.
		if _, err := d.Client.Preview(ctx, m.Object, m.live); !apierrors.IsInvalid(err) {
			return nil //nolint:nilerr // Only an invalid object is sure to fail.
		}
	}
	err := d.Client.DryCreate(ctx, m.Object)
	if apierrors.IsInvalid(err) || m.live == nil && (cluster.IsDenied(err) || d.lacksNamespace(err, m, all, planned)) {
		return err
	}
	return nil
}

// lacksNamespace reports whether an error is for want of a namespace that nothing will have made by then.
func (d deployer) lacksNamespace(err error, m *member, all members, planned *revision) bool {
	name := m.GetNamespace()
	prepared := slices.ContainsFunc(planned.Hooks, func(h hook) bool {
		return slices.Contains(h.Events, "pre-install") || slices.Contains(h.Events, "pre-upgrade")
	})
	return cluster.IsMissingNamespace(err) && name != d.Client.Namespace && !prepared && !all.has(manifest.Named("v1", manifest.Namespace, "", name))
}
