package hosts

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

// reversal is a transfer in a rollback.
type reversal struct {
	transfer
	past past
	// settled are the paths that have what belongs there.
	settled []string
	// done has a clause for each thing that was put back, and lost each path that could not be.
	done, lost []string
}

// putBack brings the last good cargo to the unit's folder, and undoes what this run did with that kind of cargo in any.
func (t transfer) putBack(ctx context.Context) (summary string, err error) {
	r := &reversal{transfer: t}
	if r.past, err = t.past(ctx, t.env, t.unit.cargo()); err != nil {
		return "", err
	}
	good, borrowed, err := t.lastRelease(ctx, t.env, t.unit.cargo(), r.past, t.dir)
	if err == nil && good != nil {
		err = r.bring(ctx, *good, borrowed, t.dir)
	}
	var revisions []ledger.Revision
	for _, d := range r.past.standing() {
		if revisions = append(revisions, d.revision); err == nil {
			err = r.undo(ctx, d)
		}
	}
	switch {
	case err != nil:
		return "", err
	case len(r.lost) > 0:
		return "", fmt.Errorf("this run replaced %s, which no release of Berth's put there and which was unreadable or above %d MiB, so it was not kept; put it back by hand",
			strings.Join(r.lost, " and "), maxKept>>20)
	}
	if summary = strings.Join(r.done, ", "); summary == "" {
		summary = "nothing to put back"
	}
	t.env.Logf("%s", summary)
	return summary, ledger.MarkUndone(ctx, t.env, revisions)
}

// bring sends the files of a good delivery to a folder.
func (r *reversal) bring(ctx context.Context, good recorded, borrowed bool, dir string) error {
	to := r.transfer
	to.dir = dir
	parcels, err := to.unpack(ctx, good, borrowed)
	if err != nil {
		return err
	}
	paths, err := to.pathsOf(ctx, parcels)
	if err != nil {
		return err
	}
	var due []parcel
	for i, path := range paths {
		if slices.Contains(r.settled, path) {
			continue
		}
		r.settled = append(r.settled, path)
		if wanted, err := r.wants(ctx, dir, path); err != nil {
			return err
		} else if wanted {
			due = append(due, parcels[i])
		}
	}
	if len(due) > 0 {
		r.done = append(r.done, fmt.Sprintf("put back %s of run %s", describe(due), good.revision.Run))
	}
	_, err = to.send(ctx, due)
	return err
}

// wants reports whether a good file is to go to a path. In the unit's own folder, it replaces nothing that
// Berth did not put there. In another, it only takes the place of this run's, if a script has left that.
func (r *reversal) wants(ctx context.Context, dir, path string) (bool, error) {
	changed, own := delivered(r.past.standing(), path), dir == r.dir
	if own && (changed || delivered(r.past.good, path) && !slices.Contains(r.past.refused, dir)) {
		return true, nil
	}
	if !own && !changed {
		return false, nil
	}
	found, err := r.on.Read(ctx, path, 0, 0)
	return found.Exists == changed, err
}

func (r *reversal) undo(ctx context.Context, d recorded) error {
	if good := r.past.goodIn(d.Dir); good != nil && d.Dir != r.dir {
		if err := r.bring(ctx, *good, false, d.Dir); err != nil {
			return err
		}
	}
	for _, before := range d.Before {
		if slices.Contains(r.settled, before.Path) {
			continue
		}
		r.settled = append(r.settled, before.Path)
		var err error
		switch {
		case !before.Existed:
			r.done, err = append(r.done, "removed "+before.Path), r.on.Remove(ctx, before.Path)
		case before.Blob != "":
			r.done, err = append(r.done, "put back "+before.Path), r.restore(ctx, before)
		case !before.Leftover:
			r.lost = append(r.lost, before.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t transfer) unpack(ctx context.Context, good recorded, borrowed bool) ([]parcel, error) {
	if good.Cargo == artifactCargo {
		return []parcel{t.artifactParcel(*good.Artifact)}, nil
	}
	files, err := t.keptConfig(ctx, good.Config)
	if err != nil {
		return nil, err
	}
	// Another unit may have laid the files out in its own way.
	if good.Dir == t.dir {
		t.unit.Spec.PreserveStructure = good.Nested
	}
	return t.configParcels(ctx, slices.DeleteFunc(files, func(file step.ConfigFile) bool {
		if borrowed && file.PerHost {
			t.env.Logf("warning: %s is not copied: it differs from host to host, and this one has had no good release", file.Path)
		}
		return borrowed && file.PerHost
	}))
}

func (t transfer) restore(ctx context.Context, before previous) error {
	content, err := t.env.Blob(ctx, before.Blob)
	if err != nil {
		return err
	}
	return t.on.Write(ctx, remote.File{Path: before.Path, Size: int64(len(content)), Mode: 0o600}, bytes.NewReader(content))
}
