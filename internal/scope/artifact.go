package scope

import (
	"errors"
	"fmt"
	"path"

	"github.com/berth-cd/berth/internal/connect/docker"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/spec"
)

// RollbackArtifact is the output, of a stage's infrastructure, that has the last good deployment's artifact.
const RollbackArtifact = "rollbackArtifact"

// images says how each type of artifact but DockerRegistry is named in a container runtime, from the fields of its spec.
var images = map[string]string{
	"Ecr":                    "<+registryId>.dkr.ecr.<+region>.amazonaws.com/<+imagePath>:<+tag>",
	"Gcr":                    "<+registryHostname>/<+imagePath>:<+tag>",
	"GoogleArtifactRegistry": "<+region>-docker.pkg.dev/<+project>/<+repositoryName>/<+package>:<+tag>",
	"Acr":                    "<+registry>.azurecr.io/<+repository>:<+tag>",
	"GithubPackageRegistry":  "ghcr.io/<+org.toLowerCase()>/<+packageName>:<+tag>",
	"ArtifactoryRegistry":    "<+repositoryUrl>/<+artifactPath>:<+tag>",
	"Nexus3Registry":         "<+spec.repositoryUrl>/<+spec.artifactPath>:<+tag>",
}

// aliases are Harness's names that stand for whichever of several fields an artifact has.
var aliases = map[string][]string{
	"tag":       {"version"},
	"version":   {"tag"},
	"imagePath": {"package", "packageName", "artifactPath", "repository"},
	"path":      {"artifactPath", "filePath"},
	"filePath":  {"artifactPath"},
}

func (v stageView) artifacts() any {
	sidecars := object{}
	for _, sidecar := range v.of.Service.Sidecars {
		sidecars[sidecar.Identifier] = func() any { return v.artifact(sidecar) }
	}
	return object{"primary": v.primaryArtifact, "sidecars": constant(sidecars)}
}

func (v stageView) primaryArtifact() any {
	if v.of.Service.Artifact == nil {
		return failing(&expr.Error{Kind: expr.Unresolved, Err: errors.New("the service has no primary artifact")})
	}
	return v.artifact(*v.of.Service.Artifact)
}

func (v stageView) rollbackArtifact() any {
	if v.Run == nil || v.of.Infrastructure == nil {
		return v.fromRun(func(*Run) any { return nil })()
	}
	outputs, _ := v.Progress(v.of.Infrastructure.Path).Outputs.(map[string]any)
	return outputs[RollbackArtifact]
}

func (v stageView) artifact(a spec.Artifact) any {
	if a.Spec.Unknown {
		return expr.Unknown{}
	}
	members := object{"identifier": constant(a.Identifier), "type": constant(a.Type)}
	for _, field := range a.Spec.Fields {
		if !field.Value.IsEmpty() {
			members[field.Key] = func() any { return field.Value.Value(v.root()) }
		}
	}
	registry := dockerArtifact{v, a.Spec}
	if MayAskRegistry(a) {
		members["tag"] = computed(registry.tag)
	}
	for name, fields := range aliases {
		for _, field := range fields {
			if members[name] == nil && members[field] != nil {
				members[name] = members[field]
			}
		}
	}
	more := object{
		"imagePullSecret":        registry.pullSecret(false),
		"dockerConfigJsonSecret": registry.pullSecret(true),
		"label":                  constant(unsupported("an image's label")),
	}
	if a.Type == docker.Type {
		delete(members, "digest")
		more["image"], more["digest"] = computed(registry.image), computed(registry.digest)
	}
	more["metadata"] = func() any { return artifactMetadata(members, hidden{members, more}) }
	if image, isImage := images[a.Type]; isImage {
		more["image"] = constant(expr.Template{Text: image, Root: hidden{members, more}})
	}
	if a.Type == "Ecr" && members["registryId"] == nil {
		more["image"] = constant(failing(fmt.Errorf("only AWS could tell the account of this image, and %w; give the artifact a registryId", ErrUnsupported)))
	}
	return hidden{members, more}
}

func artifactMetadata(fields object, all expr.Object) any {
	members := object{}
	if file := fields["path"]; file != nil {
		members["fileName"] = constant(expr.Computed(func(e *expr.Evaluator) (any, error) { return derived(e, file(), path.Base) }))
	}
	digest, given := all.Member("digest")
	if !given {
		digest = unsupported("a digest that the artifact does not give")
	}
	return hidden{members, object{"SHA": constant(digest), "SHAV2": constant(digest), "url": constant(unsupported("metadata.url"))}}
}
