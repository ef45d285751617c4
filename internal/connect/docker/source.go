package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// Source returns the artifact type.
func Source() step.ArtifactSource {
	return step.ArtifactSource{Type: Type, Schema: step.SchemaOf(checkArtifact), Plan: func(written *tree.Node) step.ArtifactPlan {
		plan := ImagePlan(imageName)
		plan.Pattern, plan.Inquire, plan.Unlisted["digest"] = "tagRegex", inquire, digestName
		if plan.MayAsk = !written.Get("tagRegex").IsEmpty() || !written.Get("digest").IsEmpty(); plan.MayAsk {
			plan.Names = map[string]step.ArtifactName{"tag": tagName}
		}
		return plan
	}}
}

// ImagePlan is that of an artifact which is an image: it has a name in a container runtime, and pull secrets.
func ImagePlan(image step.ArtifactName) step.ArtifactPlan {
	return step.ArtifactPlan{Unlisted: map[string]step.ArtifactName{
		"image": image, "imagePullSecret": pullSecret(false), "dockerConfigJsonSecret": pullSecret(true),
	}}
}

// repositoryOf is a query without a version.
func repositoryOf(a step.Artifact) (q Query, err error) {
	if q.ConnectorRef, err = a.Text("connectorRef"); err != nil {
		return q, err
	}
	// An image can be named without its connector.
	connector, _ := a.Connector(q.ConnectorRef, Type)
	if q.Registry, err = connector.Text("dockerRegistryUrl"); err != nil {
		return q, err
	}
	q.ImagePath, err = a.Text("imagePath")
	return q, err
}

func queryOf(a step.Artifact) (Query, error) {
	q, err := repositoryOf(a)
	for _, field := range []struct {
		key  string
		into *string
	}{{"tag", &q.Tag}, {"tagRegex", &q.TagRegex}, {"digest", &q.Digest}} {
		if err == nil {
			*field.into, err = a.Text(field.key)
		}
	}
	return q, err
}

func inquire(a step.Artifact) (step.Inquiry, error) {
	q, err := queryOf(a)
	return q.inquiry(a), err
}

func (q Query) inquiry(a step.Artifact) step.Inquiry {
	inquiry := step.Inquiry{Name: q.PinName(), Needed: q.AsksRegistry()}
	if q.ConnectorRef != "" && q.Registry == "" {
		_, err := a.Connector(q.ConnectorRef, Type)
		inquiry.Fault = cmp.Or(err, fmt.Errorf("the connector %q has no dockerRegistryUrl; add it", q.ConnectorRef))
	}
	inquiry.Find = func(ctx context.Context, env *step.Env) (step.Finding, error) {
		apart, err := a.Apart()
		if err != nil {
			return step.Finding{}, err
		}
		login, err := loginOf(apart)
		if err != nil {
			return step.Finding{}, err
		}
		image, err := Find(ctx, q, login, env.Hide)
		return step.Finding{Tag: image.Tag, Digest: image.Digest}, err
	}
	inquiry.Describe = func(found step.Finding) string {
		if found.Tag == "" {
			return ""
		}
		return fmt.Sprintf("The image %s:%s has the digest %s.", q.Name(), found.Tag, found.Digest)
	}
	return inquiry
}

// ask takes a digest on trust until there is a run.
func (q Query) ask(a step.Artifact) (step.Finding, error) {
	found, err := a.Ask(q.inquiry(a))
	if errors.Is(err, step.ErrLater) && q.TagRegex == "" && q.Digest != "" {
		return step.Finding{Tag: q.Tag, Digest: q.Digest}, nil
	}
	return found, err
}

// versionOf is the tag and the digest, for which a plain tag asks no registry.
func versionOf(a step.Artifact) (Query, step.Finding, error) {
	q, err := queryOf(a)
	if err != nil || !q.AsksRegistry() {
		return q, step.Finding{Tag: q.Tag}, err
	}
	found, err := q.ask(a)
	return q, found, err
}

func tagName(a step.Artifact) (any, error) {
	_, found, err := versionOf(a)
	if err == nil && found.Tag == "" {
		err = artifact.Absent("the artifact has no tag")
	}
	return found.Tag, err
}

func imageName(a step.Artifact) (any, error) {
	q, found, err := versionOf(a)
	switch {
	case err != nil:
		return nil, err
	case q.ImagePath == "":
		return nil, artifact.Absent("the artifact has no imagePath")
	case found.Tag != "":
		return q.Name() + ":" + found.Tag, nil
	case found.Digest != "":
		return q.Name() + "@" + found.Digest, nil
	}
	return nil, artifact.Absent("the artifact has no tag")
}

func digestName(a step.Artifact) (any, error) {
	q, err := queryOf(a)
	if err != nil {
		return nil, err
	}
	found, err := q.ask(a)
	return found.Digest, err
}
