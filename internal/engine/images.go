package engine

import (
	"context"
	"errors"

	"github.com/berth-cd/berth/internal/connect/docker"
	"github.com/berth-cd/berth/internal/scope"
	"github.com/berth-cd/berth/internal/step"
)

// imageFinder asks a registry once in a run, so that a tag which moves or is overtaken meanwhile
// changes nothing for its later stages, a resume or a rollback.
func (h *host) imageFinder(ctx context.Context) scope.ImageFinder {
	return func(query docker.Query, readLogin func() (docker.Login, error)) (docker.Image, error) {
		if image, pinned, err := h.pinnedImage(ctx, query); pinned || err != nil {
			return image, err
		}
		login, err := readLogin()
		if err != nil {
			return docker.Image{}, err
		}
		image, err := docker.Find(ctx, query, login, h.Hide)
		if err != nil {
			h.serviceFault.Store(step.FailureOf(err))
			return image, err
		}
		if err := h.record(func() error { return h.store.SaveFinding(steady(ctx), h.run, query.PinName(), image) }); err != nil {
			return image, err
		}
		// Another branch may have been first.
		if image, _, err = h.pinnedImage(ctx, query); err == nil && image.Tag != "" {
			h.logf("The image %s:%s has the digest %s.", query.Name(), image.Tag, image.Digest)
		}
		return image, err
	}
}

func (h *host) pinnedImage(ctx context.Context, query docker.Query) (image docker.Image, pinned bool, err error) {
	pinned, err = h.store.Finding(steady(ctx), h.run, query.PinName(), &image)
	return image, pinned, h.check(err)
}

// knownImages answers with what the run has found already, and asks no registry.
func (h *host) knownImages(ctx context.Context) scope.ImageFinder {
	return func(query docker.Query, _ func() (docker.Login, error)) (docker.Image, error) {
		image, pinned, err := h.pinnedImage(ctx, query)
		if err == nil && !pinned {
			err = errors.New("the registry has not been asked")
		}
		return image, err
	}
}

// findImages fails before anything is deployed if a registry lacks an artifact, and adds what it has to outputs.
func (h *host) findImages(ctx context.Context, outputs map[string]any) error {
	if h.place.stage.Service == nil {
		return nil
	}
	r := h.resolution()
	r.Image = h.imageFinder(ctx)
	images, err := r.FindImages()
	if len(images) > 0 {
		outputs["artifacts"] = images
	}
	return errors.Join(err, r.finish())
}
