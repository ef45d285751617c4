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

// putBack brings the last good cargo, and undoes what this run did at paths that it does not account for.
func (t transfer) putBack(ctx context.Context) (summary string, err error) {
	past, err := t.past(ctx, t.env, t.unit.cargo())
	if err != nil {
		return "", err
	}
	parcels, err := t.unpack(ctx, past)
	if err != nil {
		return "", err
	}
	brought, err := t.pathsOf(ctx, parcels)
	if err == nil {
		err = t.send(ctx, parcels)
	}
	if err != nil {
		return "", err
	}
	var done, lost []string
	if len(parcels) > 0 {
		done = append(done, fmt.Sprintf("put back %s of run %s", describe(parcels), past.good.revision.Run))
	}
	var revisions []ledger.Revision
	for _, d := range past.standing {
		revisions = append(revisions, d.revision)
		for _, before := range d.Before {
			switch {
			case slices.Contains(brought, before.Path):
			case !before.Existed:
				done, err = append(done, "removed "+before.Path), t.on.Remove(ctx, before.Path)
			case before.Blob != "":
				done, err = append(done, "put back "+before.Path), t.restore(ctx, before)
			case past.good == nil:
				lost = append(lost, before.Path)
			default:
				t.env.Logf("warning: %s stays as this run left it", before.Path)
			}
			if err != nil {
				return "", err
			}
		}
	}
	if len(lost) > 0 {
		return "", fmt.Errorf("this run replaced %s, which no release of Berth's put there and which was unreadable or above %d MiB, so it was not kept; put it back by hand",
			strings.Join(lost, " and "), maxKept>>20)
	}
	if len(done) == 0 {
		done = []string{"no earlier release to put back"}
	}
	summary = strings.Join(done, ", ")
	t.env.Logf("%s", summary)
	return summary, ledger.MarkUndone(ctx, t.env, revisions)
}

func (t transfer) unpack(ctx context.Context, past past) ([]parcel, error) {
	if past.good == nil {
		return nil, nil
	}
	if past.good.Cargo == artifactCargo {
		only, _, err := t.artifactParcel(ctx, *past.good.Artifact)
		return []parcel{only}, err
	}
	files, err := t.keptConfig(ctx, past.good.Config)
	if err != nil {
		return nil, err
	}
	return t.configParcels(ctx, slices.DeleteFunc(files, func(file step.ConfigFile) bool {
		if past.borrowed && file.PerHost {
			t.env.Logf("warning: %s is not copied: it differs from host to host, and this one has had no good release", file.Path)
		}
		return past.borrowed && file.PerHost
	}))
}

func (t transfer) restore(ctx context.Context, before previous) error {
	content, err := t.env.Blob(ctx, before.Blob)
	if err != nil {
		return err
	}
	return t.on.Write(ctx, remote.File{Path: before.Path, Size: int64(len(content)), Mode: 0o600}, bytes.NewReader(content))
}
