package engine

import (
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/flow"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/store"
)

// shape is a run's tree as far as its loops are unrolled. It never changes, but may be replaced.
type shape struct {
	pipeline *spec.Pipeline
	root     *flow.Node
	nodes    map[string]*flow.Node
	places   map[string]place
	// pipelines has the pipeline and those that it chains, by the paths of their nodes.
	pipelines map[string]*spec.Pipeline
}

// place is the stage and step at a path. The step is nil for a stage or its infrastructure.
type place struct {
	stage *spec.Stage
	step  *spec.Step
}

func (p place) at() diag.Pos {
	if p.step != nil {
		return p.step.At
	}
	return p.stage.Infrastructure.Spec.At
}

func (p place) control() spec.Control {
	if p.step != nil {
		return p.step.Control
	}
	return p.stage.Control
}

func shapeOf(definition store.Definition, nodes ...map[string]store.Node) *shape {
	s := &shape{pipeline: definition.Unroll(nodes...), places: map[string]place{}}
	s.root, s.pipelines = flow.Build(s.pipeline), map[string]*spec.Pipeline{"": s.pipeline}
	s.nodes = s.root.Index()
	for _, stage := range spec.AllStages(s.pipeline.Stages) {
		s.places[stage.Path] = place{stage: stage}
		if stage.Infrastructure != nil {
			s.places[stage.Infrastructure.Path] = place{stage: stage}
		}
		if node := s.nodes[stage.Path]; stage.Chained != nil && node != nil {
			s.pipelines[node.Children[0].Path] = stage.Chained
		}
		for _, step := range spec.AllSteps(slices.Concat(stage.Lists()...)) {
			s.places[step.Path] = place{stage, step}
		}
	}
	return s
}

// placeOf returns the place of a step, or for a gate, that of its owner.
func (s *shape) placeOf(node *flow.Node) place {
	if node.IsGate() {
		node = node.Parent
	}
	return s.places[node.Path]
}
