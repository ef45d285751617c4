package spec

import (
	"cmp"
	"slices"
	"strings"
)

// Unrolled is what a loop's strategy comes to.
type Unrolled struct {
	Fan
	Copies []Copy `json:"copies"`
}

// Unroll returns the pipeline with copies in the place of each pending loop that loops knows, by the
// path of its Fan. All its stages and steps know their parents. The pipeline itself stays as it is.
func (p *Pipeline) Unroll(loops func(path string) (Unrolled, bool)) *Pipeline {
	whole := mover{}.pipeline(p)
	u := unroller{loops, map[string][]string{}}
	for _, stage := range whole.Stages {
		u.stage(stage)
	}
	if len(u.copiesOf) > 0 {
		for _, stage := range AllStages(whole.Stages) {
			u.mendUndos(stage)
		}
	}
	whole.link()
	return whole
}

type unroller struct {
	loops func(path string) (Unrolled, bool)
	// copiesOf has the paths that each step of a pattern has come to have.
	copiesOf map[string][]string
}

func (u unroller) open(control *Control, path string) ([]Copy, bool) {
	if control.Fan == nil || !control.Fan.Pending {
		return nil, false
	}
	unrolled, known := u.loops(path)
	if known {
		control.Fan = &Fan{Limit: unrolled.Limit, SkipQueued: unrolled.SkipQueued || control.Fan.SkipQueued, Strategy: control.Fan.Strategy}
	}
	return unrolled.Copies, known
}

func (u unroller) stage(s *Stage) {
	if copies, known := u.open(&s.Control, s.Path); known {
		pattern := s.Stages[0]
		s.Stages = nil
		for _, c := range copies {
			move := mover{pattern.Path, pattern.Path + c.Suffix}
			s.Stages = append(s.Stages, move.stage(pattern))
			s.Stages[len(s.Stages)-1].become(c, &s.Stages[len(s.Stages)-1].Meta)
			for _, inner := range AllStages([]*Stage{pattern}) {
				u.note(move, inner.Forward())
			}
		}
	}
	for _, list := range s.Lists() {
		u.steps(list)
	}
	inner := s.Stages
	if s.Chained != nil {
		inner = s.Chained.Stages
	}
	for _, stage := range inner {
		u.stage(stage)
	}
}

func (u unroller) steps(list []*Step) {
	for _, s := range list {
		if copies, known := u.open(&s.Control, s.Path); known {
			for _, c := range copies {
				u.note(mover{s.Steps[0].Path, s.Steps[0].Path + c.Suffix}, Leaves(s.Steps))
			}
			s.Steps = copiesOf(s.Steps[0], copies)
		}
		u.steps(s.Steps)
	}
}

func (u unroller) note(move mover, steps []*Step) {
	for _, s := range steps {
		u.copiesOf[s.Path] = append(u.copiesOf[s.Path], move.path(s.Path))
	}
}

// mendUndos makes undo steps answer for the copies of the steps that they answered for.
func (u unroller) mendUndos(stage *Stage) {
	for _, undo := range Leaves(slices.Concat(stage.Lists()...)) {
		for i := 0; i < len(undo.Undoes); i++ {
			undo.Undoes = append(undo.Undoes, u.copiesOf[undo.Undoes[i]]...)
		}
	}
	stage.Provisioner.derive()
	stage.Execution.derive()
}

// derive makes the rollback of a section that has none written: each step's undo, newest first.
func (s *Section) derive() {
	if !s.Derived {
		return
	}
	s.Rollback = nil
	for _, forward := range slices.Backward(Leaves(s.Steps)) {
		if forward.Undo == nil {
			continue
		}
		identifier := "undo_" + strings.ReplaceAll(strings.TrimPrefix(forward.Path, s.Path+"/"), "/", ".")
		s.Rollback = append(s.Rollback, &Step{
			Meta: Meta{At: forward.At, Identifier: identifier, Name: "Undo " + forward.Name},
			Path: s.RollbackPath + "/" + identifier, Type: forward.Undo.Type, Timeout: forward.Undo.Timeout,
			Spec: orEmpty(nil, forward.At), Selectors: forward.Selectors, Undoes: []string{forward.Path},
		})
	}
}

func copiesOf(pattern *Step, copies []Copy) []*Step {
	steps := make([]*Step, len(copies))
	for i, c := range copies {
		steps[i] = mover{pattern.Path, pattern.Path + c.Suffix}.step(pattern)
		steps[i].become(c, &steps[i].Meta)
	}
	return steps
}

// become makes a stage or step, whose Meta is given, one copy among others.
func (control *Control) become(c Copy, meta *Meta) {
	c.Of, control.Copy = control.Original(meta.Identifier), &c
	meta.Identifier += c.Suffix
	if c.Label != "" {
		meta.Name += " (" + c.Label + ")"
	}
}

// mover copies stages and steps, with the paths at and beneath one path moved to another.
type mover struct{ from, to string }

func (m mover) path(path string) string {
	if rest, found := strings.CutPrefix(path, m.from); m.from != "" && found && (rest == "" || rest[0] == '/') {
		return m.to + rest
	}
	return path
}

func each[T any](list []T, change func(T) T) []T {
	list = slices.Clone(list)
	for i, item := range list {
		list[i] = change(item)
	}
	return list
}

func (m mover) pipeline(p *Pipeline) *Pipeline {
	moved := *p
	moved.Stages = each(p.Stages, m.stage)
	return &moved
}

func (m mover) stage(s *Stage) *Stage {
	moved := *s
	moved.Path, moved.Stages = m.path(cmp.Or(s.Path, s.Identifier)), each(s.Stages, m.stage)
	moved.Provisioner, moved.Execution = m.section(s.Provisioner), m.section(s.Execution)
	moved.ProvisionedBy = m.path(s.ProvisionedBy)
	if s.Infrastructure != nil {
		moved.Infrastructure = new(*s.Infrastructure)
		moved.Infrastructure.Path = m.path(s.Infrastructure.Path)
	}
	if s.Chained != nil {
		moved.Chained = m.pipeline(s.Chained)
	}
	return &moved
}

func (m mover) section(s Section) Section {
	return Section{m.path(s.Path), each(s.Steps, m.step), m.path(s.RollbackPath), each(s.Rollback, m.step), s.Derived}
}

func (m mover) step(s *Step) *Step {
	moved := *s
	moved.Path, moved.Undoes, moved.Steps = m.path(s.Path), each(s.Undoes, m.path), each(s.Steps, m.step)
	return &moved
}

// link tells each stage and step what it is in.
func (p *Pipeline) link() {
	var linkSteps func(parent *Step, list []*Step)
	linkSteps = func(parent *Step, list []*Step) {
		for _, s := range list {
			s.Parent = parent
			linkSteps(s, s.Steps)
		}
	}
	var linkStages func(parent *Stage, list []*Stage)
	linkStages = func(parent *Stage, list []*Stage) {
		for _, s := range list {
			s.Owner, s.Parent = p, parent
			linkSteps(nil, slices.Concat(s.Lists()...))
			s.Provisioner.linkUndos()
			s.Execution.linkUndos()
			linkStages(s, s.Stages)
			if s.Chained != nil {
				s.Chained.Caller = s
				s.Chained.link()
			}
		}
	}
	linkStages(nil, p.Stages)
}

func (s Section) linkUndos() {
	if !s.Derived {
		return
	}
	byPath := map[string]*Step{}
	for _, forward := range Leaves(s.Steps) {
		byPath[forward.Path] = forward
	}
	for _, undo := range s.Rollback {
		undo.Parent = byPath[undo.Undoes[0]]
	}
}
