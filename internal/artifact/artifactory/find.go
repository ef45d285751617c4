package artifactory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/step"
)

const maxFolders = 1000

// client uses only File Info and Folder Info, which every edition has and an anonymous user may read.
type client struct {
	artifact.Server
	secrets step.Secrets
}

// item is a file or a folder. The API has been seen to quote both its numbers and its booleans.
type item struct {
	Repo      string
	Size      json.Number
	Checksums map[string]string
	Children  *[]struct {
		URI    string
		Folder json.RawMessage
	}
}

func (c client) find(ctx context.Context, s artifactSpec) (step.Finding, error) {
	if s.PathFilter != "" {
		folder := path.Join(s.Repository, s.Directory)
		files, err := c.files(ctx, folder, strings.Count(s.PathFilter, "/"))
		if err == nil {
			s.Path, err = artifact.Highest(files, "files", s.pattern())
		}
		if err != nil {
			return step.Finding{}, fmt.Errorf("the folder %s: %w", folder, err)
		}
	}
	within, err := artifact.CleanPath(s.Directory, s.Path)
	if err != nil {
		return step.Finding{}, err
	}
	file := step.ArtifactFile{Type: artifactType, ConnectorRef: s.ConnectorRef, Location: s.Repository + "/" + within, Name: artifact.FileName(within), Size: -1}
	info, err := c.file(ctx, file.Location)
	if err != nil {
		return step.Finding{}, fmt.Errorf("the file %s: %w", file.Location, err)
	}
	if size, err := strconv.ParseInt(info.Size.String(), 10, 64); err == nil && size > 0 {
		file.Size = size
	}
	return artifact.WithFile(step.Finding{Tag: s.Path, Metadata: c.Names(s.Repository, within)}, file, info.Checksums)
}

func (c client) item(ctx context.Context, location string) (info item, err error) {
	response, err := c.Send(ctx, c.secrets, artifact.Request{Path: "api/storage/" + location, Accept: "*/*"})
	if err == nil && (json.Unmarshal(response.Body, &info) != nil || info.Repo == "" && info.Checksums == nil && info.Children == nil) {
		err = c.Garbled()
	}
	return info, err
}

func (c client) file(ctx context.Context, location string) (item, error) {
	info, err := c.item(ctx, location)
	if info.Children != nil {
		return info, errors.New("it is a folder; name a file in it")
	}
	if !errors.Is(err, artifact.ErrNotFound) {
		return info, err
	}
	// The API does not know a file of a remote repository until that is in the cache.
	response, headErr := c.Send(ctx, c.secrets, artifact.Request{Method: http.MethodHead, Path: location, Accept: "*/*"})
	if headErr != nil {
		return info, err
	}
	info = item{Size: json.Number(response.Header.Get("Content-Length")), Checksums: map[string]string{}}
	for _, algorithm := range artifact.Algorithms {
		info.Checksums[algorithm] = response.Header.Get("X-Checksum-" + algorithm)
	}
	return info, nil
}

// files lists those of a folder, and of its folders down to a depth. It returns all or none, since the
// highest of some would be an older release.
func (c client) files(ctx context.Context, top string, depth int) (files []string, err error) {
	for folders, i := []string{""}, 0; i < len(folders); i++ {
		info, err := c.item(ctx, top+"/"+folders[i])
		if err != nil {
			return nil, err
		}
		if info.Children == nil {
			return nil, errors.New("it is a file; give its folder as the artifactDirectory")
		}
		for _, child := range *info.Children {
			name := folders[i] + strings.Trim(child.URI, "/")
			if strings.Trim(string(child.Folder), `"`) != "true" {
				files = append(files, name)
			} else if strings.Count(name, "/") < depth {
				folders = append(folders, name+"/")
			}
		}
		if len(folders) > maxFolders {
			return nil, fmt.Errorf("it has more than the limit of %d folders to search; give a deeper artifactDirectory, or the exact artifactPath", maxFolders)
		}
	}
	return files, nil
}
