package manifest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Reference is a place where a pod spec names a ConfigMap or a Secret.
type Reference struct {
	kind, namespace string
	holder          map[string]any
	key             string
}

// Name is that of the object referred to.
func (r Reference) Name() string { return r.holder[r.key].(string) }

// IsTo reports whether the reference leads to an object.
func (r Reference) IsTo(o *Object) bool {
	suffix, found := r.SuffixOf(o)
	return found && suffix == ""
}

// SuffixOf returns what the reference adds to the name of an object of the same kind and namespace.
func (r Reference) SuffixOf(o *Object) (suffix string, found bool) {
	if r.kind != KindOf(o) || r.namespace != o.GetNamespace() {
		return "", false
	}
	return strings.CutPrefix(r.Name(), o.GetName())
}

// places are the paths in a pod spec that name configuration. A step that is a list stands for each of its items.
var places = map[string][]string{
	ConfigMap: {
		"containers.env.valueFrom.configMapKeyRef.name", "containers.envFrom.configMapRef.name",
		"initContainers.env.valueFrom.configMapKeyRef.name", "initContainers.envFrom.configMapRef.name",
		"volumes.configMap.name", "volumes.projected.sources.configMap.name",
	},
	Secret: {
		"containers.env.valueFrom.secretKeyRef.name", "containers.envFrom.secretRef.name",
		"initContainers.env.valueFrom.secretKeyRef.name", "initContainers.envFrom.secretRef.name",
		"volumes.secret.secretName", "volumes.projected.sources.secret.name", "volumes.csi.nodePublishSecretRef.name",
		"volumes.azureFile.secretName", "imagePullSecrets.name",
	},
}

// References returns the references in the pod specs of the objects.
func References(objects []*Object) []Reference {
	var found []Reference
	for _, o := range objects {
		for kind, paths := range places {
			for _, path := range paths {
				visit(podSpec(o), strings.Split(path, "."), func(holder map[string]any, key string) {
					found = append(found, Reference{kind, o.GetNamespace(), holder, key})
				})
			}
		}
	}
	return found
}

// IsUsedByPods reports whether Uses can be true of the object.
func IsUsedByPods(o *Object) bool {
	return IsConfiguration(o) || KindOf(o) == Claim || KindOf(o) == Account
}

// Uses reports whether a workload or a pod names a ConfigMap, a Secret, a volume claim or a service account.
func Uses(user, o *Object) (uses bool) {
	path, found := map[string]string{Claim: "volumes.persistentVolumeClaim.claimName", Account: "serviceAccountName"}[KindOf(o)]
	if !found {
		return slices.ContainsFunc(References([]*Object{user}), func(r Reference) bool { return r.IsTo(o) })
	}
	visit(podSpec(user), strings.Split(path, "."), func(holder map[string]any, key string) {
		uses = uses || holder[key] == o.GetName() && user.GetNamespace() == o.GetNamespace()
	})
	count, _ := Replicas(user)
	return uses || slices.ContainsFunc(Claims(user, 0, count), func(claim *Object) bool { return Address(claim) == Address(o) })
}

func podSpec(o *Object) map[string]any {
	switch KindOf(o) {
	case "Pod":
		return mapAt(o.Object, "spec")
	case "CronJob.batch":
		return mapAt(o.Object, "spec", "jobTemplate", "spec", "template", "spec")
	}
	return mapAt(o.Object, "spec", "template", "spec")
}

// visit finds each text at the end of a path.
func visit(value any, path []string, found func(holder map[string]any, key string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			visit(item, path, found)
		}
	case map[string]any:
		if len(path) > 1 {
			visit(value[path[0]], path[1:], found)
		} else if _, isText := value[path[0]].(string); isText {
			found(value, path[0])
		}
	}
}

// Rename adds a suffix to the names of some ConfigMaps and Secrets, and to the references to them in all.
func Rename(all, renamed []*Object, suffix string) {
	for _, reference := range References(all) {
		if slices.ContainsFunc(renamed, reference.IsTo) {
			reference.holder[reference.key] = Suffixed(reference.Name(), suffix)
		}
	}
	for _, o := range renamed {
		o.SetName(Suffixed(o.GetName(), suffix))
	}
}

// Suffixed returns NAME-SUFFIX, with the name cut short if the whole would be too long.
func Suffixed(name, suffix string) string {
	if room := validation.DNS1123SubdomainMaxLength - len(suffix) - 1; len(name) > room {
		name = strings.TrimRight(name[:room], ".")
	}
	return name + "-" + suffix
}
