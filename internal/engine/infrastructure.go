package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/scope"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// longestShown keeps the likes of a kubeconfig out of the display, even if nothing marks it sensitive.
const longestShown = 120

// resolveInfrastructure is the step between provisioning and execution. It fails before anything is
// deployed if the outputs do not fill the target, and shows which output went where.
func (h *host) resolveInfrastructure(ctx context.Context) (step.Outcome, error) {
	r := h.resolution()
	_, resolved := r.InfrastructureSpec()
	if r.Faults.HasErrors() {
		return step.Outcome{}, r.finish()
	}
	infraKey := r.infraKey()
	outputs := map[string]any{infraKeyOutput: infraKey}
	if err := r.finish(); err != nil {
		return step.Outcome{}, err
	}
	if err := h.lockTarget(ctx, infraKey); err != nil {
		return step.Outcome{}, err
	}
	if err := h.findArtifacts(ctx, outputs); err != nil {
		return step.Outcome{}, err
	}
	if err := h.recordDeployment(ctx, infraKey, outputs); err != nil {
		return step.Outcome{}, err
	}

	var mapped []string
	show := func(name string, written, value *tree.Node) {
		if value.String() == "" || value.Kind != tree.Scalar && h.hasHosts() || len(value.Text) > longestShown || strings.Contains(value.Text, "\n") {
			return
		}
		outputs[name] = value.Text
		if expr.Contains(written.String()) {
			mapped = append(mapped, fmt.Sprintf("%s=%s", name, value.Text))
			h.logf("%s = %s, from %s", name, value.Text, written.Text)
		}
	}
	written := r.Stage.Infrastructure.Spec
	for _, field := range written.Fields {
		show(field.Key, field.Value, resolved.Get(field.Key))
	}
	for i, variable := range written.Get("variables").Elements() {
		show(variable.Get("name").String(), variable.Get("value"), resolved.Get("variables").Items[i].Get("value"))
	}
	outcome := step.Outcome{Summary: strings.Join(mapped, " "), Outputs: outputs}
	if err := h.findHosts(ctx, &outcome); err != nil {
		return step.Outcome{}, err
	}
	return outcome, nil
}

const infraKeyOutput = "infraKey"

// targetKey, like Harness's lock, knows no project.
func (h *host) targetKey(infraKey string) ledger.Key {
	stage := h.place.stage
	return ledger.Key{Kind: "target", Name: "the target of " + stage.Service.Identifier + " in " + stage.Environment.Identifier, Address: infraKey}
}

func (h *host) lockTarget(ctx context.Context, infraKey string) error {
	stage := h.place.stage
	if _, locked := h.driver.targets.Load(stage.Path); locked || !stage.Infrastructure.Exclusive {
		return nil
	}
	err := h.Lock(ctx, h.targetKey(infraKey), step.TurnForStage)
	if err == nil {
		h.driver.targets.Store(stage.Path, true)
	}
	return err
}

// takeTurn takes the queues and the target that a step is to act under, which it may have lost
// before a retry or a later rollback. A call that is being picked up, or stopped, has had its turn.
func (h *host) takeTurn(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(h.dir, taskFile)); err == nil {
		return nil
	}
	h.driver.mu.RLock()
	turns := h.driver.turns
	h.driver.mu.RUnlock()
	for _, path := range turns {
		turn, queue := h.driver.node(path).Outcome.Turn, h.shape.nodes[path]
		if turn == nil || queue == nil || turn.Hold != step.TurnForRun && queue.Stage != h.node.Stage {
			continue
		}
		if err := h.Lock(ctx, turn.Key, turn.Hold); err != nil {
			return err
		}
	}
	stage := h.place.stage
	if stage.Infrastructure == nil || strings.HasPrefix(h.path, stage.Path+"/provisioner") {
		return nil
	}
	infraKey, _ := h.driver.node(stage.Infrastructure.Path).Outcome.Outputs[infraKeyOutput].(string)
	return h.lockTarget(ctx, infraKey)
}

// deploymentRevision names the revision that says which artifact a stage deployed. It changes nothing
// itself, and so is undone with its stage.
const deploymentRevision = "deployment"

// recordDeployment adds the artifact of the target's last good deployment to outputs, and records this one's.
func (h *host) recordDeployment(ctx context.Context, infraKey string, outputs map[string]any) error {
	if h.place.stage.Service == nil {
		return nil
	}
	key := h.targetKey(infraKey)
	history, err := h.History(ctx, key)
	if err != nil {
		return err
	}
	if good, found := ledger.LastGood(history, h.run); found {
		var last map[string]any
		if err := step.Unmarshal(good.Config, &last); err != nil {
			return err
		}
		if len(last) > 0 {
			outputs[scope.RollbackArtifact] = last
		}
	}
	env := step.Env{Task: step.Task{Run: h.run, Path: h.path, Place: step.Place{Stage: h.node.Stage}, Call: h.log.call.Number}}
	revision := env.NewRevision(key, deploymentRevision)
	revision.Idle, revision.Succeeded = true, true
	if revision.Config, err = json.Marshal(h.artifactNames(ctx)); err != nil {
		return err
	}
	return h.SaveRevision(ctx, revision)
}
