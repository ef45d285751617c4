package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

const keyKind = "files"

// cargo is what a unit puts on a host. Each kind has a last good delivery of its own.
type cargo string

const (
	artifactCargo cargo = "Artifact"
	configCargo   cargo = "Config"
)

// delivery is the config of a revision: what one unit put in one folder of one host.
type delivery struct {
	Cargo    cargo              `json:"cargo"`
	Dir      string             `json:"dir"`
	Artifact *step.ArtifactFile `json:"artifact,omitempty"`
	// Config are blobs, each the JSON of a step.ConfigFile.
	Config []string `json:"config,omitempty"`
	// Nested says that they kept their paths beneath Dir.
	Nested bool `json:"nested,omitempty"`
	// Paths are where the files went, or may have.
	Paths []string `json:"paths,omitempty"`
	// Before is what was at those of the paths that the folder's last good delivery did not account for.
	Before []previous `json:"before,omitempty"`
}

// previous is what was at a path.
type previous struct {
	Path    string `json:"path"`
	Existed bool   `json:"existed,omitempty"`
	// Blob is the content, if it could be kept.
	Blob string `json:"blob,omitempty"`
	// Leftover says that an older release had put it there.
	Leftover bool `json:"leftover,omitempty"`
}

// recorded is a revision with its config read.
type recorded struct {
	delivery
	revision ledger.Revision
}

func (r recorded) save(ctx context.Context, env *step.Env) (err error) {
	if r.revision.Config, err = json.Marshal(r.delivery); err != nil {
		return err
	}
	return env.SaveRevision(ctx, r.revision)
}

// past is what the ledger knows about one kind of cargo on one host, oldest first.
type past struct {
	// good are the deliveries of other runs that succeeded, and own this stage's, undone or not.
	good, own []recorded
	// refused are the folders in which the host took nothing from this stage.
	refused []string
}

// key is per host, since a run may leave some of an infrastructure's hosts out.
func (c *command) key(env *step.Env) ledger.Key {
	return ledger.Key{
		Kind: keyKind, Org: env.Place.Org, Project: env.Place.Project,
		Name: "on " + cmp.Or(strings.ToLower(c.host), "the delegate"), Address: env.Target.Environment,
	}
}

func (c *command) past(ctx context.Context, env *step.Env, kind cargo) (p past, err error) {
	history, err := env.History(ctx, c.key(env))
	if err != nil {
		return p, err
	}
	all, err := deliveries(history, kind)
	for _, d := range all {
		switch r := d.revision; {
		case r.Run != env.Run && r.Status == ledger.Good:
			p.good = append(p.good, d)
		case r.Run != env.Run || r.Stage != env.Place.Stage:
		case len(d.Paths) > 0:
			p.own = append(p.own, d)
		case !r.Succeeded:
			p.refused = append(p.refused, d.Dir)
		}
	}
	return p, err
}

// wasVisited reports whether a Command has reached the host, in this run or in one that succeeded.
func (c *command) wasVisited(ctx context.Context, env *step.Env) (bool, error) {
	history, err := env.History(ctx, c.key(env))
	return slices.ContainsFunc(history, func(r ledger.Revision) bool { return r.Run == env.Run || r.Status == ledger.Good }), err
}

// recordVisit is a delivery of nothing, since a script leaves no other trace.
func (c *command) recordVisit(ctx context.Context, env *step.Env) error {
	visit := recorded{revision: env.NewRevision(c.key(env), "visit")}
	visit.revision.Idle, visit.revision.Succeeded = true, true
	return visit.save(ctx, env)
}

func deliveries(revisions []ledger.Revision, kind cargo) (all []recorded, err error) {
	for _, revision := range revisions {
		d := recorded{revision: revision}
		if err := step.Unmarshal(revision.Config, &d.delivery); err != nil {
			return nil, err
		}
		if d.Cargo == kind {
			all = append(all, d)
		}
	}
	return all, nil
}

// goodIn returns the newest good delivery to a folder, or nil.
func (p past) goodIn(dir string) *recorded {
	for _, d := range slices.Backward(p.good) {
		if d.Dir == dir {
			return &d
		}
	}
	return nil
}

func (p past) standing() []recorded {
	return slices.DeleteFunc(slices.Clone(p.own), func(d recorded) bool { return d.revision.Status == ledger.Undone })
}

func delivered(list []recorded, path string) bool {
	return slices.ContainsFunc(list, func(d recorded) bool { return slices.Contains(d.Paths, path) })
}

// lastRelease returns what a rollback is to bring to a folder, or nil: the last good delivery there or, failing
// that, to the host. A host that has had none, and on which this run found nothing, gets what the others had.
func (c *command) lastRelease(ctx context.Context, env *step.Env, kind cargo, p past, dir string) (good *recorded, borrowed bool, err error) {
	if good := p.goodIn(dir); good != nil {
		return good, false, nil
	}
	occupied := slices.ContainsFunc(p.own, func(d recorded) bool {
		return d.Dir == dir && slices.ContainsFunc(d.Before, func(before previous) bool { return before.Existed })
	})
	switch {
	case occupied:
		return nil, false, nil
	case len(p.good) > 0:
		return &p.good[len(p.good)-1], false, nil
	case len(p.own) == 0:
		return nil, false, nil
	}
	revisions, err := env.RunRevisions(ctx, env.Target.Previous)
	if err != nil {
		return nil, false, err
	}
	others, err := deliveries(slices.DeleteFunc(revisions, func(r ledger.Revision) bool {
		return r.Key.Kind != keyKind || r.Key.Address != env.Target.Environment || r.Status != ledger.Good
	}), kind)
	if len(others) == 0 {
		return nil, false, err
	}
	return &others[len(others)-1], true, err
}
