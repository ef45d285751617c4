package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// operation is what a revision did to its release.
type operation string

const (
	opRolling   operation = "rolling"
	opCanary    operation = "canary"
	opBlueGreen operation = "blue-green"
	// opSkip is a blue-green deployment that found its manifests already serving.
	opSkip      operation = "skip"
	opSwap      operation = "swap"
	opScaleDown operation = "scale-down"
	opDelete    operation = "delete"
	// opTeardown deletes what one service created, and opDelete all of the release.
	opTeardown operation = "teardown"
)

// isWhole reports whether the operation leaves a complete release.
func (op operation) isWhole() bool { return op == opRolling || op == opBlueGreen }

// revisionConfig is a ledger.Revision's Config.
type revisionConfig struct {
	Server string `json:"server"`
	// Record is the blob of the record.
	Record string `json:"record"`
	// Operation, if it is empty, is opRolling.
	Operation operation `json:"operation,omitempty"`
	Number    int       `json:"number,omitempty"`
	// Service, if it is empty, may have been any.
	Service string `json:"service,omitempty"`
	// Color is the one that a blue-green deployment went to.
	Color string `json:"color,omitempty"`
	// Cluster tells the cluster from a later one at the same address.
	Cluster cluster.Identity `json:"cluster,omitzero"`
	// Pruning says that the deployment had pruningEnabled.
	Pruning bool `json:"pruning,omitempty"`
}

// revision is a ledger.Revision with its Config read.
type revision struct {
	ledger.Revision
	revisionConfig
}

// history is revisions of one release, oldest first.
type history []revision

func historyOf(revisions []ledger.Revision) (history, error) {
	h := make(history, len(revisions))
	for i, r := range revisions {
		h[i].Revision = r
		if err := json.Unmarshal(r.Config, &h[i].revisionConfig); err != nil {
			return nil, fmt.Errorf("reading the release of run %s: %w", r.Run, err)
		}
		h[i].Operation = cmp.Or(h[i].Operation, opRolling)
	}
	return h, nil
}

// lockHistory takes a release's lock for the rest of the stage, and returns its history.
func lockHistory(ctx context.Context, env *step.Env, key ledger.Key) (history, error) {
	if err := env.Lock(ctx, key, step.ForStage); err != nil {
		return nil, err
	}
	revisions, err := env.History(ctx, key)
	if err != nil {
		return nil, err
	}
	return historyOf(revisions)
}

func (h history) plain() []ledger.Revision {
	revisions := make([]ledger.Revision, len(h))
	for i, r := range h {
		revisions[i] = r.Revision
	}
	return revisions
}

func (h history) where(keep func(revision) bool) history {
	return slices.DeleteFunc(slices.Clone(h), func(r revision) bool { return !keep(r) })
}

func (h history) ofRun(run string) history {
	return h.where(func(r revision) bool { return r.Run == run })
}

// ofService leaves out what other services did under the same release name, which is not this one's to prune or undo.
func (h history) ofService(env *step.Env) history {
	return h.where(func(r revision) bool { return r.isOf(env.Target.Service) || r.Destroy })
}

func (r revision) isOf(service string) bool { return r.Service == "" || r.Service == service }

func (h history) of(operations ...operation) history {
	return h.where(func(r revision) bool { return slices.Contains(operations, r.Operation) })
}

func (h history) deployments() history { return h.of(opRolling, opCanary, opBlueGreen) }

// sinceDeletion leaves out deletions, and all that one has ended.
func (h history) sinceDeletion() (since history) {
	for _, r := range h {
		switch {
		case !r.Destroy:
			since = append(since, r)
		case r.Succeeded:
			since = since.where(func(earlier revision) bool { return r.Targeted && !earlier.isOf(r.Service) })
		}
	}
	return since
}

// standing also leaves out what has been undone.
func (h history) standing() history {
	return h.sinceDeletion().where(func(r revision) bool { return r.Status != ledger.Undone })
}

func (h history) last() (revision, bool) {
	if len(h) == 0 {
		return revision{}, false
	}
	return h[len(h)-1], true
}

// cutAtGood splits the history before its newest good, complete release. With none, all of it is since.
func (h history) cutAtGood() (before, since history) {
	for i, r := range slices.Backward(h) {
		if r.isGoodRelease() {
			return h[:i], h[i:]
		}
	}
	return nil, h
}

func (r revision) isGoodRelease() bool { return r.Status == ledger.Good && r.Operation.isWhole() }
