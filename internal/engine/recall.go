package engine

import (
	"context"
	"fmt"
	"maps"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/store"
)

// recall returns a host that sees what a step of an earlier run saw, for a call that now works on what that
// step made. Its logs, folder and masking are the call's own, and today's connectors beat the recorded ones.
func (h *host) recall(ctx context.Context, made store.Origin, today *spec.Pipeline) (*host, error) {
	now := h.driver
	past, err := now.load(ctx, made.Run, now.lease)
	if err != nil {
		return nil, fmt.Errorf("reading run %s: %w", made.Run, err)
	}
	for _, node := range past.nodes {
		if err := h.Hide(ctx, sensitiveTexts(node.Outcome)...); err != nil {
			return nil, err
		}
	}
	past.hider, past.shared, past.look = now.hider, now.shared, now.look
	if then := past.shape.pipeline; today != nil && today.Org == then.Org && today.Project == then.Project {
		then.Connectors, then.Credentials = merged(then.Connectors, today.Connectors), merged(then.Credentials, today.Credentials)
	}
	node := past.shape.nodes[made.Step]
	if node == nil {
		return nil, fmt.Errorf("run %s has no step %s", made.Run, made.Step)
	}
	return &host{
		keeper: h.keeper, driver: past, run: made.Run, path: made.Step, shape: past.shape, node: node, place: past.shape.placeOf(node),
		dir: h.dir, log: h.log,
	}, nil
}

func merged(then, now map[string]spec.Connector) map[string]spec.Connector {
	both := map[string]spec.Connector{}
	maps.Copy(both, then)
	maps.Copy(both, now)
	return both
}

// recalledTask is a task with the place and the target of the host's own step.
func (h *host) recalledTask() step.Task {
	task := step.Task{Type: h.place.step.Type, Place: h.resolution().Place()}
	if len(h.driver.Catalog.Steps[task.Type].Deploys) > 0 {
		task.Target = h.targetAlone()
		task.Target.Service = h.place.stage.Service.Identifier
	}
	return task
}

// recalledHost is a past host whose locks are those of the call at hand.
type recalledHost struct {
	step.Host
	now step.Host
}

func (h recalledHost) Lock(ctx context.Context, key ledger.Key, hold step.Hold) error {
	return h.now.Lock(ctx, key, hold)
}
