package hosts

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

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
	d := recorded{revision: t.env.NewRevision(t.key(t.env), revisionName)}
	var parcels []parcel
	if d.delivery, parcels, err = t.pack(ctx); err != nil {
		return "", err
	}
	if d.Paths, err = t.pathsOf(ctx, parcels); err != nil {
		return "", err
	}
	pickedUp, err := t.survey(ctx, &d)
	if err == nil {
		err = d.save(ctx, t.env)
	}
	if err != nil {
		return "", err
	}
	sent, err := t.send(ctx, parcels)
	// A file whose copy the host refused is as it was. After any other failure it may have arrived.
	if err != nil && !pickedUp && ctx.Err() == nil && step.FailureOf(err).Class != step.Connectivity {
		d.Paths = d.Paths[:sent]
		d.Before = slices.DeleteFunc(d.Before, func(before previous) bool { return !slices.Contains(d.Paths, before.Path) })
	}
	d.revision.Succeeded = err == nil
	if err := errors.Join(err, d.save(ctx, t.env)); err != nil {
		return "", err
	}
	if len(parcels) == 0 {
		t.env.Logf("warning: the service has no config files to copy")
		return "", nil
	}
	return "copied " + describe(parcels), nil
}

func (t transfer) pack(ctx context.Context) (d delivery, parcels []parcel, err error) {
	d = delivery{Cargo: t.unit.cargo(), Dir: t.dir, Nested: t.unit.Spec.PreserveStructure}
	if d.Cargo == artifactCargo {
		file, err := t.env.Artifact(ctx)
		if err == nil {
			file, err = t.pin(ctx, file)
		}
		d.Artifact = &file
		return d, []parcel{t.artifactParcel(file)}, err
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

// survey fills in what a delivery is about to replace. It reports whether the call has come this far before.
func (t transfer) survey(ctx context.Context, d *recorded) (pickedUp bool, err error) {
	past, err := t.past(ctx, t.env, d.Cargo)
	if err != nil {
		return false, err
	}
	known := past.standing()
	if at := slices.IndexFunc(known, func(r recorded) bool { return r.revision.ID == d.revision.ID }); at >= 0 {
		d.Before, pickedUp = known[at].Before, true
	}
	if good := past.goodIn(d.Dir); good != nil {
		known = append(known, *good)
	}
	for _, path := range d.Paths {
		// The copies of a loop share Berth's own machine, so none can tell what was there before the run.
		if t.host == "" || delivered(known, path) {
			continue
		}
		before, err := t.keep(ctx, path)
		if err != nil {
			return pickedUp, err
		}
		before.Leftover = delivered(past.good, path)
		d.Before = append(d.Before, before)
	}
	return pickedUp, nil
}

func (t transfer) keep(ctx context.Context, path string) (previous, error) {
	found, err := t.on.Read(ctx, path, 0, 0)
	if err == nil && found.Size > 0 && found.Size <= maxKept {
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

// send returns how many of the parcels have arrived.
func (t transfer) send(ctx context.Context, parcels []parcel) (sent int, err error) {
	system, err := t.on.System(ctx)
	if err != nil {
		return 0, err
	}
	made := map[string]bool{}
	for i, p := range parcels {
		// One level at a time, so that a destination which is missing is not made.
		folder := ""
		for element := range strings.SplitSeq(path.Dir(p.name), "/") {
			if folder = path.Join(folder, element); folder == "." || made[folder] {
				continue
			}
			if made[folder], err = true, t.on.MakeDir(ctx, system.Join(t.dir, folder)); err != nil {
				return i, err
			}
		}
		to := system.Join(t.dir, p.name)
		if err := p.send(ctx, to); err != nil {
			return i, fmt.Errorf("copying %s: %w", p.name, err)
		}
		t.env.Logf("Copied %s.", to)
	}
	return len(parcels), nil
}

func describe(parcels []parcel) string {
	if len(parcels) == 1 {
		return parcels[0].name
	}
	return fmt.Sprintf("%d files", len(parcels))
}
