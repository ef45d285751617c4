package hosts

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

// maxKept is the largest file that is kept before it is replaced, if no release accounts for it.
const maxKept = 4 << 20

// transfer is a Copy or DownloadArtifact unit at work.
type transfer struct {
	*command
	env  *step.Env
	unit commandUnit
	// dir is the destination.
	dir string
}

// deliver puts this run's cargo on the host, having recorded how to undo that.
func (t transfer) deliver(ctx context.Context, revisionName string) (summary string, err error) {
	d, parcels, err := t.pack(ctx)
	if err != nil {
		return "", err
	}
	if d.Paths, err = t.pathsOf(ctx, parcels); err != nil {
		return "", err
	}
	if err := t.record(ctx, t.env.NewRevision(t.key(t.env), revisionName), d); err != nil {
		return "", err
	}
	if len(parcels) == 0 {
		t.env.Logf("warning: the service has no config files to copy")
		return "", nil
	}
	return "copied " + describe(parcels), t.send(ctx, parcels)
}

func (t transfer) pack(ctx context.Context) (d delivery, parcels []parcel, err error) {
	d = delivery{Cargo: t.unit.cargo(), Infrastructure: t.env.Place.Infrastructure}
	if d.Cargo == artifactCargo {
		file, err := t.env.Artifact(ctx)
		if err != nil {
			return d, nil, err
		}
		only, file, err := t.artifactParcel(ctx, file)
		d.Artifact = &file
		return d, []parcel{only}, err
	}
	files, err := t.env.ConfigFiles(ctx)
	if err != nil {
		return d, nil, err
	}
	if d.Config, err = t.keepConfig(ctx, files); err != nil {
		return d, nil, err
	}
	parcels, err = t.configParcels(ctx, files)
	return d, parcels, err
}

func (t transfer) record(ctx context.Context, revision ledger.Revision, d delivery) error {
	past, err := t.past(ctx, t.env, d.Cargo)
	if err != nil {
		return err
	}
	// A call that is picked up may have replaced the files already.
	if at := slices.IndexFunc(past.standing, func(r recorded) bool { return r.revision.ID == revision.ID }); at >= 0 {
		d.Before = past.standing[at].Before
	}
	for _, path := range d.Paths {
		// The copies of a loop share Berth's own machine, so none can tell what was there before the run.
		if t.host == "" || past.accountsFor(path) {
			continue
		}
		before, err := t.keep(ctx, path)
		if err != nil {
			return err
		}
		d.Before = append(d.Before, before)
	}
	if revision.Config, err = json.Marshal(d); err != nil {
		return err
	}
	// Saving once is enough: a copy that fails keeps its stage, and so this revision, from becoming good.
	revision.Succeeded = true
	return t.env.SaveRevision(ctx, revision)
}

func (t transfer) keep(ctx context.Context, path string) (previous, error) {
	found, err := t.on.Read(ctx, path, 0, 0)
	if err == nil && found.Exists && found.Size <= maxKept {
		found, err = t.on.Read(ctx, path, 0, maxKept)
	}
	before := previous{Path: path, Existed: found.Exists}
	switch {
	case err != nil && step.FailureOf(err).Class == step.Authorization:
		return previous{Path: path, Existed: true}, nil
	case err == nil && found.Exists && int64(len(found.Content)) == found.Size:
		before.Blob, err = t.env.PutBlob(ctx, found.Content)
	}
	return before, err
}

func (t transfer) pathsOf(ctx context.Context, parcels []parcel) (paths []string, err error) {
	system, err := t.on.System(ctx)
	for _, p := range parcels {
		paths = append(paths, system.Join(t.dir, p.name))
	}
	return paths, err
}

func (t transfer) send(ctx context.Context, parcels []parcel) error {
	system, err := t.on.System(ctx)
	if err != nil {
		return err
	}
	made := map[string]bool{}
	for _, p := range parcels {
		// One level at a time, so that a destination which is missing is not made.
		folder := ""
		for _, element := range strings.Split(path.Dir(p.name), "/") {
			if folder = path.Join(folder, element); folder == "." || made[folder] {
				continue
			}
			if made[folder], err = true, t.on.MakeDir(ctx, system.Join(t.dir, folder)); err != nil {
				return err
			}
		}
		to := system.Join(t.dir, p.name)
		if err := p.send(ctx, to); err != nil {
			return fmt.Errorf("copying %s: %w", p.name, err)
		}
		t.env.Logf("Copied %s.", to)
	}
	return nil
}

func describe(parcels []parcel) string {
	if len(parcels) == 1 {
		return parcels[0].name
	}
	return fmt.Sprintf("%d files", len(parcels))
}
