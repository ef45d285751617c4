package compare

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// Unknowns is why a forecast for objects with placeholders is rough.
const Unknowns = "some values are known only after provisioning"

// Outlook gathers what a step would do to objects.
type Outlook struct {
	step.Forecast
	doubts []string
}

// Add notes that a live object, or nil for none, would become another, or nil.
func (o *Outlook) Add(live, next *manifest.Object) {
	from, to, subject, action := "/dev/null", "/dev/null", next, ledger.Update
	var before, after string
	if live == nil {
		action = ledger.Create
	} else {
		live = cluster.Form(live)
		from, before = "live/"+manifest.RefTo(live).String(), manifest.Format(manifest.Redacted(live, nil))
	}
	if next == nil {
		subject, action = live, ledger.Delete
	} else {
		to, after = "new/"+manifest.RefTo(next).String(), manifest.Format(manifest.Redacted(cluster.Form(next), live))
		if manifest.HasPlaceholder(next) {
			o.Doubt(Unknowns)
		}
	}
	if before == after {
		return
	}
	o.Diff += udiff.Unified(from, to, before, after)
	o.Changes = append(o.Changes, ledger.Change{Address: manifest.Address(subject), Action: action, HoldsData: manifest.HoldsData(subject)})
	if live != nil && manifest.ShedsClaims(next) {
		o.addShed(live, next)
	}
}

// addShed notes the volume claims that a StatefulSet would delete by being scaled down.
func (o *Outlook) addShed(live, next *manifest.Object) {
	running, _ := manifest.Replicas(live)
	want, stated := manifest.Replicas(next)
	if isPlaceholder := manifest.Text(next, "spec", "replicas") != ""; !stated || isPlaceholder {
		return
	}
	for _, claim := range manifest.Claims(live, want, running) {
		o.Changes = append(o.Changes, ledger.Change{Address: manifest.Address(claim), Action: ledger.Delete, HoldsData: true})
	}
}

// Doubt adds a reason why the forecast is only rough.
func (o *Outlook) Doubt(reason string) {
	if !slices.Contains(o.doubts, reason) {
		o.doubts = append(o.doubts, reason)
		o.Pending = strings.Join(o.doubts, "; ")
	}
}

// Preview returns the forecast as that of a revision, from a step with some outputs.
func (o *Outlook) Preview(revision ledger.Revision, outputs map[string]any) step.Preview {
	forecast := o.Forecast
	forecast.Revision = revision
	forecast.Changes, forecast.Idle, forecast.Config = o.Changes, len(o.Changes) == 0 && o.Pending == "", nil
	if outputs == nil {
		outputs = map[string]any{}
	}
	return step.Preview{Forecasts: []step.Forecast{forecast}, Outputs: outputs}
}
