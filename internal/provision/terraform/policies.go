package terraform

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/policy"
	"github.com/berth-cd/berth/internal/step"
)

// judge fails if a policy denies the plan, and returns the warnings. Each step's policies are a list of their own.
func (w *workdir) judge(ctx context.Context, p plan, lists ...[]string) ([]string, error) {
	if len(slices.Concat(lists...)) == 0 {
		return nil, nil
	}
	printed, err := w.showJSON(ctx, p)
	if err != nil {
		return nil, err
	}
	verdict, err := verdictOn(ctx, w.env, printed, lists...)
	if err != nil {
		return nil, err
	}
	subject := "the plan for " + w.key.String()
	if w.cfg.Unit != nil && len(w.cfg.Unit.Mocked) > 0 {
		subject += ", which rests on mock outputs"
	}
	return verdict.Warnings, verdict.Enforce(w.env, subject)
}

// verdictOn evaluates the lists apart, so that an exception in one cannot lift a rule of another.
func verdictOn(ctx context.Context, env *step.Env, printed []byte, lists ...[]string) (policy.Verdict, error) {
	var all policy.Verdict
	sensitive, err := sensitiveIn(printed)
	if err != nil {
		return all, err
	}
	for _, paths := range lists {
		verdict, err := policy.Judge(ctx, env, paths, printed, sensitive)
		if err != nil {
			return all, err
		}
		all = all.With(verdict)
	}
	return all, nil
}

// withWarnings puts policies' warnings after the first line of a plan's diff.
func withWarnings(diff string, warnings []string) string {
	for _, warning := range slices.Backward(warnings) {
		if line := "\nwarning: policy " + warning + "\n"; !strings.Contains(diff, line) {
			diff = strings.Replace(diff, "\n", line, 1)
		}
	}
	return diff
}

// judgeSaved is judge, by this step's policies, for a plan that is not being applied yet.
func (a application) judgeSaved(ctx context.Context, saved savedPlan) ([]string, error) {
	if len(a.spec.Policies) == 0 {
		return nil, nil
	}
	w, err := reopen(ctx, a.env, "tf", saved, opening{shared: a.spec.Shared || saved.Shared, tree: a.tree})
	if err != nil {
		return nil, err
	}
	defer w.close()
	return w.judge(ctx, saved.plan, a.spec.Policies)
}
