package cloudformation

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/berth-cd/berth/internal/provision/cloudformation/stack"
	"github.com/berth-cd/berth/internal/provision/cloudformation/template"
	"github.com/berth-cd/berth/internal/step"
)

// previewCreate makes and deletes a change set for a stack that exists. For a new one, that would make the stack.
func previewCreate(ctx context.Context, env *step.Env, spec createSpec) (preview step.Preview, err error) {
	c, err := openCreation(ctx, env, spec)
	if err != nil {
		return preview, err
	}
	live, err := c.Settle(ctx, c.Name)
	if err == nil {
		err = c.admit(ctx, live, c.history)
	}
	if err != nil {
		return preview, err
	}
	r, parsed, err := c.gather(ctx, spec.Configuration, live)
	if err != nil {
		return preview, err
	}
	forecast := step.Forecast{Revision: env.NewRevision(c.key, "stack")}
	var set stack.ChangeSet
	if live.IsUsable() {
		set, err = c.propose(ctx, r.Wanted, r.Bucket, false, nil)
		if c.Discard(ctx, set.ID); err != nil {
			return preview, err
		}
	} else {
		set, forecast.Pending = firstChangeSet(parsed)
	}
	forecast.Changes, forecast.Idle, forecast.Guard = changesOf(c.Name, set, !live.IsUsable()), set.Idle, spec.guard()
	forecast.Diff = describe(forecast.Changes, set.Changes)
	verdict, err := c.judge(ctx, set, r)
	forecast.Denials, forecast.Warnings = verdict.Denials, verdict.Warnings

	preview.Forecasts = []step.Forecast{forecast}
	if set.Idle {
		preview.Outputs = outputsOf(live)
	} else if !parsed.Open {
		preview.Outputs = map[string]any{}
		for name, literal := range parsed.Outputs {
			if preview.Outputs[name] = literal; literal == "" {
				preview.Unknown = append(preview.Unknown, []string{name})
			}
		}
	}
	return preview, err
}

func firstChangeSet(parsed template.Template) (set stack.ChangeSet, pending string) {
	for _, id := range slices.Sorted(maps.Keys(parsed.Resources)) {
		resource := parsed.Resources[id]
		set.Changes = append(set.Changes, stack.Change{Action: types.ChangeActionAdd, LogicalResourceId: &id, ResourceType: &resource.Type})
		if resource.Conditional || parsed.Open {
			pending = "the template's conditions and transforms decide which resources there will be"
		}
	}
	return set, pending
}

func previewDelete(ctx context.Context, env *step.Env, spec deleteSpec) (step.Preview, error) {
	preview := step.Preview{Outputs: map[string]any{}}
	r, err := removalOf(ctx, env, spec)
	if err != nil || r == nil {
		return preview, err
	}
	forecast := step.Forecast{Revision: env.NewRevision(r.key, "delete")}
	_, forecast.Changes, err = r.deletion(ctx, r.which)
	forecast.Destroy, forecast.Idle, forecast.Guard, forecast.Diff = true, forecast.Changes == nil, r.guard, describe(forecast.Changes, nil)
	preview.Forecasts = []step.Forecast{forecast}
	return preview, err
}
