package manifest

import "cmp"

// The labels and annotations that Harness reads and writes.
const (
	// ReleaseLabel names the release of a pod. As an annotation, it names that of any object.
	ReleaseLabel = "harness.io/release-name"
	// TrackLabel tells a canary's pods from the stable ones.
	TrackLabel = "harness.io/track"
	// ColorLabel tells blue pods from green ones.
	ColorLabel = "harness.io/color"

	// DirectApply marks an object that is applied, and not waited for, claimed or pruned.
	DirectApply    = "harness.io/direct-apply"
	SkipVersioning = "harness.io/skip-versioning"
	SkipPruning    = "harness.io/skipPruning"
	PrimaryService = "harness.io/primary-service"
	StageService   = "harness.io/stage-service"
)

// Annotation returns the value of one of the object's annotations, or "".
func Annotation(o *Object, key string) string { return Text(o, "metadata", "annotations", key) }

// IsMarked reports whether an annotation of the object is true.
func IsMarked(o *Object, annotation string) bool { return Annotation(o, annotation) == "true" }

// Annotate sets one annotation, and leaves the others as they are even if they are not text.
func Annotate(o *Object, key, value string) error {
	return Set(o, value, "metadata", "annotations", key)
}

// IsShared reports whether several releases may have the object.
func IsShared(o *Object) bool { return TierOf(o) == Foundation || IsMarked(o, DirectApply) }

// Owner returns the name of the release that a live object belongs to, or "".
func Owner(live *Object) string {
	return cmp.Or(Annotation(live, ReleaseLabel), PodLabel(live, ReleaseLabel), Annotation(live, "meta.helm.sh/release-name"))
}
