package engine

import (
	"context"
	"errors"

	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

var errNoFile = errors.New("the service's primary artifact is not a file that Berth can fetch")

func (h *host) Artifact(context.Context) (step.ArtifactFile, error) {
	return step.ArtifactFile{}, errNoFile
}

func (h *host) Download(context.Context, step.ArtifactFile) (step.Download, error) {
	return step.Download{}, errNoFile
}

func (h *choreHost) Artifact(context.Context) (step.ArtifactFile, error) {
	return step.ArtifactFile{}, errNoPipeline
}

func (h *choreHost) Download(context.Context, step.ArtifactFile) (step.Download, error) {
	return step.Download{}, errNoPipeline
}

// artifactNames is what <+rollbackArtifact> will say of the stage's primary artifact.
func (h *host) artifactNames(ctx context.Context) map[string]string {
	// What is secret, or needs a later step's outputs, is left out.
	artifact := map[string]string{}
	for _, name := range []string{"identifier", "type", "image", "imagePath", "tag", "version", "digest", "path", "filePath", "bucketName"} {
		r := h.resolution()
		r.Image = h.knownImages(ctx)
		if value := r.Resolve(tree.NewScalar(r.Stage.At, "<+artifact."+name+">")); !r.Faults.HasErrors() && len(r.hidden) == 0 {
			artifact[name] = value.Text
		}
	}
	return artifact
}
