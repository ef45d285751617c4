package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/rollout"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/step"
)

type deploySpec struct {
	releaseKeys
	IgnoreFailed      bool   `json:"ignoreReleaseHistFailStatus,omitempty" doc:"Deploys even if somebody else's revision is the latest, and failed."`
	UseUpgradeInstall bool   `json:"useUpgradeInstall,omitempty" doc:"Installs with helm upgrade --install, and so with the Upgrade flags."`
	SkipCleanup       bool   `json:"skipCleanup,omitempty" doc:"The rollback does not uninstall a release that this run installed."`
	OnDataLoss        string `json:"onDataLoss,omitempty" enum:"ask,allow" doc:"Whether the rollback asks before it deletes what holds data; by default it does."`
}

// atomicFlags are the names, in Helm 3 and 4, of a rollback by Helm itself, which nothing would guard.
var atomicFlags = []string{"--atomic", "--rollback-on-failure"}

// longestTakeBack is the most of a step's time that is kept from Helm, for doing what those flags ask.
const longestTakeBack = 5 * time.Minute

// deployer is one call of HelmDeploy.
type deployer struct {
	*release
	spec deploySpec
}

// invocation is how Helm is to make a revision.
type invocation struct {
	command string
	// own are Berth's arguments, and flags the user's.
	own, flags chart.Args
	atomic     bool
}

func deploy(ctx context.Context, env *step.Env, spec deploySpec) (step.Outcome, error) {
	r, err := open(ctx, env, "", spec.common)
	if err != nil {
		return step.Outcome{}, err
	}
	d := deployer{r, spec}
	a, v, err := d.converge(ctx)
	if err != nil {
		return step.Outcome{}, errors.Join(err, d.takeBack(ctx, a))
	}
	if err := r.prove(ctx, v, spec.releaseKeys, rollout.Options{}); err != nil {
		return step.Outcome{}, err
	}
	if err := r.noteReleased(ctx, a, v); err != nil {
		return step.Outcome{}, err
	}
	a.entry.Succeeded = true
	meta := v.Chart.Metadata
	return step.Outcome{
		Summary: fmt.Sprintf("release %s is at revision %d, of chart %s %s", r.Release, v.Number, meta.Name, meta.Version),
		Outputs: r.outputs(v.Number, meta.Name, meta.Version),
	}, a.save(ctx, env)
}

func (r *release) outputs(number int, chartName, chartVersion string) map[string]any {
	return map[string]any{"releaseName": r.Release, "revision": strconv.Itoa(number), "chartName": chartName, "chartVersion": chartVersion}
}

// converge has Helm make a revision, unless the call did so before it was cut off. If that revision
// failed, it returns the attempt with the error.
func (d deployer) converge(ctx context.Context) (*attempt, *revision, error) {
	recorded, err := d.env.RunRevisions(ctx, d.env.Run)
	if err != nil {
		return nil, nil, err
	}
	var a *attempt
	tries := 0
	for _, entry := range recorded {
		if entry.ID == d.newAttempt(tries).entry.ID {
			if err := d.checkKey(entry.Key); err != nil {
				return nil, nil, err
			}
			a, tries = d.attempts.find(entry.ID), tries+1
		}
	}
	h, err := d.settle(ctx)
	if err != nil {
		return nil, nil, err
	}
	if a != nil && len(a.Rollbacks) == 0 {
		d.lastCounts(ctx, a.Autoscaled)
	}
	if a == nil || a.Made == "" || len(a.Rollbacks) == 0 && a.revision(h) != nil && a.revision(h).Info.Description == interrupted {
		a = d.newAttempt(tries)
		if h, err = d.try(ctx, a, h); err != nil {
			return a, nil, err
		}
	}
	switch v := a.revision(h); {
	case v == nil:
		return a, nil, fmt.Errorf("release %s no longer has the revision that this step made; see %s", d.Release, d.hint("history"))
	case v.Info.Status == failed || len(a.Rollbacks) > 0:
		return a, nil, chart.Failure("revision "+strconv.Itoa(v.Number), 1, v.Info.Description)
	case v != h.latest() || v.Info.Status != deployed:
		return nil, nil, fmt.Errorf("somebody else has changed release %s since this step made revision %d; see %s", d.Release, v.Number, d.hint("history"))
	default:
		return a, v, nil
	}
}

func (d deployer) newAttempt(earlier int) *attempt {
	a := &attempt{entry: d.env.NewRevision(d.key, fmt.Sprint("release-", earlier+1)), SkipCleanup: d.spec.SkipCleanup, Service: d.env.Target.Service}
	a.entry.Guard.AllowDataLoss = d.spec.OnDataLoss == "allow"
	return a
}

// try checks all that it can, records the attempt, and runs Helm.
func (d deployer) try(ctx context.Context, a *attempt, h history) (history, error) {
	if err := d.admit(h); err != nil {
		return nil, err
	}
	if err := d.checkHelm(ctx); err != nil {
		return nil, err
	}
	a.Number = h.next()
	if live := h.live(); live != nil {
		a.Live, a.Foreign = live.uid(), !d.attempts.know(live, h)
	}
	call, err := d.invocation(h)
	if err != nil {
		return nil, err
	}
	reader := &service.Reader{Env: d.env, Number: a.Number, Hidden: slices.Clone(d.env.Hidden)}
	c, err := d.service.LayChart(ctx, reader, d.helm)
	if err != nil {
		return nil, err
	}
	planned, adopted, err := d.rehearse(ctx, a, h, c, call)
	if err != nil {
		return nil, err
	}
	if err := a.putSecrets(ctx, d.env, secrets{Hidden: reader.Hidden, Adopted: adopted}); err != nil {
		return nil, err
	}
	if a.Cluster, err = d.Client.Identity(ctx); err != nil {
		return nil, err
	}
	if a.UninstallFlags, err = d.flags("Uninstall", d.spec.CommandFlags); err != nil {
		return nil, err
	}
	a.Atomic, a.Driver = call.atomic, strings.ToLower(d.storage)
	a.expectChange(true)
	if err := a.save(ctx, d.env); err != nil {
		return nil, err
	}
	d.attempts = append(d.attempts, a)
	e := d.escort(planned)
	e.number, e.counts = a.Number, slices.Clone(a.Autoscaled)
	e.waits = call.atomic || waits(call.flags)
	e.jobs = !d.spec.SkipSteadyStateCheck || call.flags.Has("--wait-for-jobs")
	if deadline := d.env.Deadline; call.atomic && !deadline.IsZero() {
		e.limit = deadline.Add(-min(time.Until(deadline)/3, longestTakeBack))
	}
	return d.change(ctx, e, c.Dir, call.command, call.own, c.Values, call.flags, chart.Args{"--labels", attemptLabel + "=" + a.label()})
}

// admit says why no revision may be added to a history.
func (d deployer) admit(h history) error {
	switch latest := h.latest(); {
	case latest == nil:
	case latest.Info.Status == uninstalling:
		return fmt.Errorf("release %s is being uninstalled; wait for that or, if its Helm has died, run %s", d.Release, d.hint("uninstall")+deletesAll)
	case latest.Info.Status == failed && !d.spec.IgnoreFailed && d.attempts.maker(latest, h) == nil:
		return fmt.Errorf("the latest revision of release %s, %d, has failed, and no run of this Berth made it; see %s, and then repair the release or set ignoreReleaseHistFailStatus: true",
			d.Release, latest.Number, d.hint("history"))
	}
	return d.checkIdle(h)
}

func (d deployer) invocation(h history) (invocation, error) {
	call := invocation{command: "upgrade", own: chart.Args{"."}}
	switch {
	case d.spec.UseUpgradeInstall:
		call.own = append(call.own, "--install")
	case len(h) == 0:
		call.command = "install"
	case h.live() == nil, d.neverInstalled(h):
		call.command, call.own = "install", append(call.own, "--replace")
	}
	flags, err := d.flags(strings.ToUpper(call.command[:1])+call.command[1:], d.spec.CommandFlags)
	// The dependencies are pinned already.
	call.flags, call.atomic = flags.Without(atomicFlags...).Without("--dependency-update"), flags.Has(atomicFlags...)
	if call.atomic {
		call.own = append(call.own, "--wait")
	}
	earlier := h.latest()
	if call.command == "install" || h.live() == nil {
		earlier = nil
	}
	call.own = append(call.own, d.applyFlags(flags, earlier)...)
	// Given no values at all, Helm would keep those of the last revision.
	if call.command == "upgrade" && !flags.Has("--reuse-values", "--reset-then-reuse-values") {
		call.own = append(call.own, "--reset-values")
	}
	return call, err
}

// neverInstalled reports whether all that a release has had are Berth's failed installs. An upgrade
// from there would skip the hooks and flags of an install.
func (d deployer) neverInstalled(h history) bool {
	return h.newest(func(v *revision) bool { return v.Info.Status != failed || d.attempts.maker(v, h) == nil }) == nil
}

// takeBack does what --atomic asks for, once an attempt has failed. What holds data stays, for HelmRollback to ask about.
func (d deployer) takeBack(ctx context.Context, a *attempt) error {
	if a == nil || !a.Atomic || a.Made == "" {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("the step was stopped before it could take the release back, as its flags ask: %w", err)
	}
	if err := d.readLedger(ctx); err != nil {
		return err
	}
	keys := releaseKeys{SkipSteadyStateCheck: d.spec.SkipSteadyStateCheck, CommandFlags: d.spec.CommandFlags}
	u := &undoer{release: d.release, keys: keys}
	if err := u.undo(ctx); err != nil {
		return fmt.Errorf("the release could not be taken back, as its flags ask: %w", err)
	}
	d.env.Logf("As its flags ask, %s", u.summary)
	if len(u.held) > 0 {
		d.env.Logf("Left in place, as holding data: %s", names(u.held))
	}
	return errors.New("as its flags ask, " + u.summary)
}
