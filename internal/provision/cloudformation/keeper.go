package cloudformation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/provision/cloudformation/stack"
	"github.com/berth-cd/berth/internal/provision/cloudformation/template"
	"github.com/berth-cd/berth/internal/step"
)

// tearDown deletes a stack if a stage with an environment created it, and asks about what others have added.
func tearDown(ctx context.Context, env *step.Env, key ledger.Key) (step.Outcome, error) {
	history, err := env.History(ctx, key)
	if err != nil {
		return step.Outcome{}, err
	}
	applied, stands := ledger.LastApplied(history)
	if !stands {
		return step.Outcome{Summary: key.String() + ": nothing is left to destroy"}, nil
	}
	newest, err := recordOf(ctx, env, applied)
	if err != nil {
		return step.Outcome{}, err
	}
	// An earlier stack of that name may have been Berth's, and this one not.
	history = slices.DeleteFunc(history, func(revision ledger.Revision) bool {
		r, err := recordOf(ctx, env, revision)
		return err != nil || r.StackID != newest.StackID
	})
	own := map[string]bool{}
	for _, resource := range ledger.Inventory(history) {
		own[resource.Address] = resource.Own
	}
	if !own[stackAddress(newest.StackName)] {
		return step.Outcome{Summary: fmt.Sprintf("the stack %s is left as it is, as Berth did not create it for an environment", newest.StackName)}, nil
	}
	r, err := recordedRemoval(ctx, env, applied)
	if err != nil {
		return step.Outcome{}, err
	}
	return r.run(ctx, func(changes []ledger.Change) (concerns []ledger.Concern) {
		for _, c := range changes {
			if c.Destroys() && !own[c.Address] {
				concerns = append(concerns, ledger.Concern{Address: c.Address, Reason: "would be removed, but Berth did not create it for an environment"})
			}
		}
		return concerns
	})
}

// drift compares the stack with the release, and has CloudFormation compare the resources with the stack.
func drift(ctx context.Context, env *step.Env, good ledger.Revision) ([]step.Difference, error) {
	r, err := recordOf(ctx, env, good)
	if err != nil {
		return nil, err
	}
	s, err := reopen(ctx, env, good.Key, r)
	if err != nil {
		return nil, err
	}
	address := stackAddress(s.Name)
	live, err := s.Settle(ctx, r.StackID)
	if err != nil {
		return nil, err
	}
	if live.Status == stack.Absent {
		return []step.Difference{{Address: address, Live: step.Missing}}, nil
	}
	released, err := env.Reveal(ctx, r.Wanted.Template)
	if err != nil {
		return nil, err
	}
	now, current, err := s.liveForm(ctx, live)
	if err != nil {
		return nil, err
	}
	var differences []step.Difference
	if !slices.ContainsFunc([]string{released, asReadBack(released)}, func(text string) bool {
		parsed, err := template.Parse(text)
		return err == nil && parsed.Equal(current)
	}) {
		differences = append(differences, step.Difference{Address: address, Field: "template", Released: "that of run " + good.Run, Live: "another"})
	}
	// A parameter that the release left to its default, or that cannot be read, is not compared.
	maps.DeleteFunc(now.Parameters, func(name string, _ expr.Text) bool { _, given := r.Wanted.Parameters[name]; return !given })
	maps.DeleteFunc(r.Wanted.Parameters, func(name string, _ expr.Text) bool { return slices.Contains(now.Unread, name) })
	parameters, errParameters := s.compare(ctx, "parameter ", r.Wanted.Parameters, now.Parameters)
	tags, errTags := s.compare(ctx, "tag ", r.Wanted.Tags, now.Tags)
	resources, err := s.Drift(ctx, live.ID)
	for i, d := range resources {
		// What has taken a secret's place may be a secret too.
		if d.Live != step.Missing && slices.ContainsFunc(append(r.Hidden, "****"), func(secret string) bool { return secret != "" && strings.Contains(d.Released, secret) }) {
			resources[i].Live = "(another value)"
		}
	}
	return slices.Concat(differences, parameters, tags, resources), errors.Join(errParameters, errTags, err)
}

func (s *site) compare(ctx context.Context, prefix string, released, live template.Pairs) (differences []step.Difference, err error) {
	values, err := reveal(ctx, s.env, released)
	names := slices.Concat(slices.Collect(maps.Keys(values)), slices.Collect(maps.Keys(live)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		now := step.Missing
		if text, exists := live[name]; exists {
			now = text.String()
		}
		if now == values[name] || now == asReadBack(values[name]) {
			continue
		}
		if released[name].HasSecret() {
			err = errors.Join(err, s.env.Hide(ctx, live[name].String()))
		}
		differences = append(differences, step.Difference{Address: stackAddress(s.Name), Field: prefix + name, Released: values[name], Live: now})
	}
	return differences, err
}
