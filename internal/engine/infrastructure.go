package engine

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/ledger"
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
	for _, m := range h.mappings(resolved) {
		if outputs[m.Name] = m.Value; m.From != "" {
			mapped = append(mapped, m.Name+"="+m.Value)
			h.logf("%s = %s, from %s", m.Name, m.Value, m.From)
		}
	}
	outcome := step.Outcome{Summary: strings.Join(mapped, " "), Outputs: outputs}
	if err := h.findHosts(ctx, &outcome); err != nil {
		return step.Outcome{}, err
	}
	return outcome, nil
}

// Mapping is one field of a target. Its JSON is public.
type Mapping struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// From is the field as written, if that has an expression.
	From string `json:"from,omitempty"`
	// Unknown says that a preview could not tell the value.
	Unknown bool `json:"unknown,omitempty"`
}

// mappings returns the fields and variables of the stage's infrastructure that are fit to show.
func (h *host) mappings(resolved *tree.Node) (mappings []Mapping) {
	add := func(name string, written, value *tree.Node) {
		if value.String() == "" || value.Kind != tree.Scalar && h.hasHosts() || !isShort(value) {
			return
		}
		m := Mapping{Name: name, Value: value.Text, Unknown: value.Unknown}
		if expr.Contains(written.String()) {
			m.From = written.Text
		}
		if m.Unknown {
			m.Value = ""
		}
		mappings = append(mappings, m)
	}
	written := h.place.stage.Infrastructure.Spec
	for _, field := range written.Fields {
		add(field.Key, field.Value, resolved.Get(field.Key))
	}
	for i, variable := range written.Get("variables").Elements() {
		add(variable.Get("name").String(), variable.Get("value"), resolved.Get("variables").Items[i].Get("value"))
	}
	return mappings
}

func isShort(value *tree.Node) bool {
	return len(value.Text) <= longestShown && !strings.Contains(value.Text, "\n")
}

const infraKeyOutput = "infraKey"

// targetKey, like Harness's lock, knows no project.
func targetKey(service, environment, infraKey string) ledger.Key {
	return ledger.Key{Kind: "target", Name: "the target of " + service + " in " + environment, Address: infraKey}
}

func (h *host) lockTarget(ctx context.Context, infraKey string) error {
	stage := h.place.stage
	if _, locked := h.driver.targets.Load(stage.Path); locked || !stage.Infrastructure.Exclusive {
		return nil
	}
	err := h.Lock(ctx, targetKey(stage.Service.Identifier, stage.Environment.Identifier, infraKey), step.TurnForStage)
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
