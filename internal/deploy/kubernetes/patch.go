package kubernetes

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/cluster"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/compare"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

type patchSpec struct {
	adjustKeys
	flagKeys
	Source            service.ManifestStore `json:"source" required:"true" doc:"The patch, in YAML or JSON: Inline, or files that are applied in order."`
	MergeStrategyType string                `json:"mergeStrategyType" required:"true" enum:"Strategic,Merge,Json" doc:"A strategic merge patch, a JSON merge patch, or a list of JSON Patch operations."`
	RecordChangeCause bool                  `json:"recordChangeCause,omitempty" doc:"Names the run in the annotation kubernetes.io/change-cause."`
}

var patchTypes = map[string]types.PatchType{"Strategic": types.StrategicMergePatchType, "Merge": types.MergePatchType, "Json": types.JSONPatchType}

// Validate checks how the object is named.
func (s *patchSpec) Validate(n *tree.Node, faults *diag.List) { s.validate(n, faults) }

func checkPatch(c step.Checker, spec patchSpec) {
	source := service.Manifest{Identifier: "source", Type: service.Patches, Spec: service.ManifestSpec{Store: spec.Source}}
	service.CheckFiles(c, []service.Item{{Manifest: source}})
}

func patch(ctx context.Context, env *step.Env, spec patchSpec) (step.Outcome, error) {
	return adjust(ctx, env, spec.adjustKeys, func(r *release, live *manifest.Object) (string, error) {
		patches, err := r.readPatches(ctx, spec)
		if err != nil {
			return "", err
		}
		kind := patchTypes[spec.MergeStrategyType]
		for i, body := range patches {
			send := func() (bool, error) {
				_, err := r.Client.Patch(ctx, live, kind, body)
				return true, err
			}
			name := fmt.Sprint("patch-", i)
			// An operation such as adding to a list has another effect the second time.
			if kind == types.JSONPatchType {
				_, err = step.AtMostOnce(env, name, r.Client.Name(live)+" may have been patched already", send)
			} else {
				_, err = step.Once(env, name, send)
			}
			if err != nil {
				return "", err
			}
		}
		if spec.RecordChangeCause {
			cause := map[string]any{"kubernetes.io/change-cause": fmt.Sprintf("patched by step %s of Berth run %s", env.Path, env.Run)}
			_, err = r.Client.Merge(ctx, live, map[string]any{"metadata": map[string]any{"annotations": cause}})
		}
		return "is patched", err
	})
}

func previewPatch(ctx context.Context, env *step.Env, spec patchSpec) (step.Preview, error) {
	return previewAdjust(ctx, env, spec.adjustKeys, func(r *release, live *manifest.Object, outlook *compare.Outlook) (*manifest.Object, error) {
		patches, err := r.readPatches(ctx, spec)
		if len(patches) > 1 {
			outlook.Doubt("each of the patches was tried on the live object, without those before it")
		}
		next := live
		for _, body := range patches {
			switch patched, err := r.Client.PreviewPatch(ctx, live, patchTypes[spec.MergeStrategyType], body); {
			case cluster.IsRefusal(err):
				// An earlier step may yet change the object.
				outlook.Doubt("the patch cannot be tried on the object as it is now: " + err.Error())
			case err != nil:
				return nil, err
			default:
				next = compare.Patched(next, cluster.Change(live, patched))
			}
		}
		return next, err
	})
}

func (r *release) readPatches(ctx context.Context, spec patchSpec) ([][]byte, error) {
	if err := r.readHistory(ctx); err != nil {
		return nil, err
	}
	reader := service.Reader{Env: r.env, Number: r.latestNumber()}
	files, err := reader.Store(ctx, "the patch", spec.Source, nil, false)
	if err != nil {
		return nil, err
	}
	r.Hidden = reader.Hidden
	var all [][]byte
	for _, file := range files {
		patches, err := manifest.ParsePatches(file, spec.MergeStrategyType == "Json")
		if err != nil {
			return nil, err
		}
		all = append(all, patches...)
	}
	return all, nil
}
