package hosts

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

const keyKind = "host release"

// cargo is what a unit puts on a host. Each kind has a last good delivery of its own.
type cargo string

const (
	artifactCargo cargo = "Artifact"
	configCargo   cargo = "Config"
)

// delivery is the config of a revision: what one unit put on one host.
type delivery struct {
	Cargo          cargo              `json:"cargo"`
	Infrastructure string             `json:"infrastructure"`
	Artifact       *step.ArtifactFile `json:"artifact,omitempty"`
	// Config are blobs, each the JSON of a step.ConfigFile.
	Config []string `json:"config,omitempty"`
	// Paths are where the files went.
	Paths []string `json:"paths,omitempty"`
	// Before is what was at those of the paths that the last good release did not account for.
	Before []previous `json:"before,omitempty"`
}

// previous is what was at a path.
type previous struct {
	Path    string `json:"path"`
	Existed bool   `json:"existed,omitempty"`
	// Blob is the content, if it could be kept.
	Blob string `json:"blob,omitempty"`
}

// recorded is a revision with its config read.
type recorded struct {
	delivery
	revision ledger.Revision
}

// past is what the ledger knows about one kind of cargo on one host.
type past struct {
	// good is the newest delivery of the last good release, or nil.
	good *recorded
	// borrowed says that the host has had no release, and that good went to another of the infrastructure.
	borrowed bool
	// goodPaths are all the paths that the release gave this host.
	goodPaths []string
	// standing are this run's deliveries that are not undone, oldest first.
	standing []recorded
}

// key is per host, since a run may leave some of an infrastructure's hosts out.
func (c *command) key(env *step.Env) ledger.Key {
	place, address := env.Place, strings.ToLower(c.host)
	if c.host == "" {
		address = "delegate of " + place.Infrastructure
	}
	return ledger.Key{Kind: keyKind, Org: place.Org, Project: place.Project, Name: env.Target.Service, Workspace: place.Environment, Address: address}
}

func (c *command) past(ctx context.Context, env *step.Env, kind cargo) (p past, err error) {
	history, err := env.History(ctx, c.key(env))
	if err != nil {
		return p, err
	}
	all, err := deliveries(history, kind)
	for _, d := range slices.Backward(all) {
		switch r := d.revision; {
		case r.Run == env.Run && r.Stage == env.Place.Stage && r.Status != ledger.Undone:
			p.standing = slices.Insert(p.standing, 0, d)
		case r.Run == env.Run || r.Status != ledger.Good:
		case p.good == nil:
			p.good, p.goodPaths = &d, d.Paths
		case r.Run == p.good.revision.Run:
			p.goodPaths = slices.Concat(p.goodPaths, d.Paths)
		}
	}
	if err == nil && p.good == nil && env.InRollback {
		p.good, err = c.borrow(ctx, env, kind)
		p.borrowed = p.good != nil
	}
	return p, err
}

// borrow returns what the infrastructure's last good deployment gave to any of its hosts.
func (c *command) borrow(ctx context.Context, env *step.Env, kind cargo) (*recorded, error) {
	revisions, err := env.RunRevisions(ctx, env.Target.Previous)
	if err != nil {
		return nil, err
	}
	own := c.key(env)
	all, err := deliveries(slices.DeleteFunc(revisions, func(r ledger.Revision) bool {
		own.Address = r.Key.Address
		return r.Key != own || r.Status != ledger.Good
	}), kind)
	for _, d := range slices.Backward(all) {
		if d.Infrastructure == env.Place.Infrastructure {
			return &d, err
		}
	}
	return nil, err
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

// accountsFor reports whether a rollback would know what belongs at a path.
func (p past) accountsFor(path string) bool {
	return slices.Contains(p.goodPaths, path) || slices.ContainsFunc(p.standing, func(d recorded) bool { return slices.Contains(d.Paths, path) })
}
