package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

// parcel is a file that is ready to go to a host.
type parcel struct {
	// name is a slash-separated path beneath the unit's destination.
	name string
	send func(ctx context.Context, path string) error
}

// placeConfig returns the names that config files get beneath the destination.
func (u commandUnit) placeConfig(files []step.ConfigFile) (names []string, err error) {
	from := map[string]string{}
	for _, file := range files {
		name := file.Path
		if !u.Spec.PreserveStructure {
			name = path.Base(name)
		}
		if other, taken := from[name]; taken && other != file.Path {
			return nil, fmt.Errorf("the config files %s and %s would both be copied as %s; rename one, or set preserveDirectoryStructure: true", other, file.Path, name)
		}
		if strings.Contains(name, `\`) {
			return nil, fmt.Errorf("the config file %s has a backslash in its name, which is a separator on Windows; rename it", file.Path)
		}
		from[name], names = file.Path, append(names, name)
	}
	return names, nil
}

func (t transfer) configParcels(ctx context.Context, files []step.ConfigFile) ([]parcel, error) {
	names, err := t.unit.placeConfig(files)
	if err != nil {
		return nil, err
	}
	var parcels []parcel
	for i, file := range files {
		text, err := t.env.Reveal(ctx, file.Text)
		if err := errors.Join(err, t.env.Hide(ctx, file.Hidden...)); err != nil {
			return nil, fmt.Errorf("the config file %s: %w", file.Path, err)
		}
		content := string(file.Raw) + text
		written := remote.File{Size: int64(len(content)), Mode: 0o666}
		if file.Text.HasSecret() || len(file.Hidden) > 0 {
			written.Mode = 0o600
		}
		parcels = append(parcels, parcel{names[i], func(ctx context.Context, path string) error {
			written.Path = path
			return t.on.Write(ctx, written, strings.NewReader(content))
		}})
	}
	return parcels, nil
}

func (t transfer) keepConfig(ctx context.Context, files []step.ConfigFile) (blobs []string, err error) {
	for _, file := range files {
		encoded, err := json.Marshal(file)
		if err != nil {
			return nil, err
		}
		blob, err := t.env.PutBlob(ctx, encoded)
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, blob)
	}
	return blobs, nil
}

func (t transfer) keptConfig(ctx context.Context, blobs []string) ([]step.ConfigFile, error) {
	files := make([]step.ConfigFile, len(blobs))
	for i, blob := range blobs {
		encoded, err := t.env.Blob(ctx, blob)
		if err == nil {
			err = step.Unmarshal(encoded, &files[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// downloader is the host, if it is to fetch the artifact itself.
func (t transfer) downloader() (host remote.Connection, downloads bool) {
	host, isRemote := t.on.(remote.Connection)
	return host, isRemote && t.unit.Type == downloadUnit
}

// pin returns a file with its size and checksum, by which a rollback notices that it has been overwritten.
// A file that Berth is to send is fetched now in any case, so that a bad one changes nothing on the host.
func (t transfer) pin(ctx context.Context, file step.ArtifactFile) (step.ArtifactFile, error) {
	_, downloads := t.downloader()
	if downloads && file.Checksum != (step.Checksum{}) {
		return file, nil
	}
	fetched, err := t.fetched(ctx, file)
	switch {
	case err == nil:
		return fetched.ArtifactFile, nil
	case downloads && ctx.Err() == nil:
		t.env.Logf("warning: %s will not be verified, as its source gives no checksum and Berth could not fetch it to make one: %v", file.Name, err)
		return file, nil
	}
	return file, err
}

func (t transfer) artifactParcel(file step.ArtifactFile) parcel {
	return parcel{file.Name, func(ctx context.Context, path string) error {
		to := remote.File{Path: path, Size: file.Size, Checksum: file.Checksum, Mode: 0o666}
		if host, downloads := t.downloader(); downloads {
			from, err := t.env.Download(ctx, file)
			if err != nil {
				return err
			}
			return host.Download(ctx, to, from)
		}
		fetched, err := t.fetched(ctx, file)
		if err != nil {
			return err
		}
		content, err := os.Open(fetched.path)
		if err != nil {
			return err
		}
		defer content.Close()
		to.Size = fetched.Size
		return t.on.Write(ctx, to, content)
	}}
}

func (t transfer) fetched(ctx context.Context, file step.ArtifactFile) (*fetchedFile, error) {
	// One that was asked for without a checksum has been given one.
	same := func(held *fetchedFile) bool {
		return file.Checksum == step.Checksum{} || file.Checksum == held.Checksum
	}
	name := fmt.Sprintf("artifact %q", []string{file.Type, file.ConnectorRef, file.Location, file.Name})
	return step.Share(ctx, t.env.Shared, name, same, func() (*fetchedFile, error) { return fetch(ctx, t.env, file) })
}

// fetchedFile is an artifact on Berth's disk, so that it is fetched and verified once for all hosts.
type fetchedFile struct {
	step.ArtifactFile
	path string
}

func (f *fetchedFile) Close() error { return os.Remove(f.path) }

func fetch(ctx context.Context, env *step.Env, file step.ArtifactFile) (*fetchedFile, error) {
	from, err := env.Download(ctx, file)
	if err == nil {
		err = os.MkdirAll(env.Shared.Dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	local, err := os.CreateTemp(env.Shared.Dir, "artifact")
	if err != nil {
		return nil, err
	}
	fetched := &fetchedFile{file, local.Name()}
	sum, err := artifact.Save(ctx, from, file, local)
	info, statErr := local.Stat()
	if err := errors.Join(err, statErr, local.Close()); err != nil {
		return nil, errors.Join(err, fetched.Close())
	}
	if fetched.Size = info.Size(); file.Checksum == (step.Checksum{}) {
		fetched.Checksum = sum
	}
	return fetched, nil
}
