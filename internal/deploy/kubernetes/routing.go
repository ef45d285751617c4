package kubernetes

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

const (
	blue  = "blue"
	green = "green"
)

func opposite(color string) string {
	if color == blue {
		return green
	}
	return blue
}

// routing names the parts of a blue-green release.
type routing struct {
	// Primary is the Service that has the traffic, and Stage the one that leads to the other colour.
	Primary *manifest.Object `json:"primary"`
	Stage   *manifest.Object `json:"stage"`
	// Workload has its name as written, without a colour.
	Workload *manifest.Object `json:"workload"`
}

func (r *routing) workload(color string) *manifest.Object {
	o := manifest.Identity(r.Workload)
	o.SetName(manifest.Suffixed(o.GetName(), color))
	return o
}

// colorOf returns the colour that a Service selects. One that is nil selects none.
func colorOf(service *manifest.Object) string {
	if service == nil {
		return ""
	}
	return manifest.Text(service, "spec", "selector", manifest.ColorLabel)
}

// findRouting returns the very objects among the entries, to which it adds a stage Service if they lack one.
func (r *release) findRouting() (*routing, error) {
	workload, err := r.soleWorkload()
	if err != nil {
		return nil, err
	}
	services := where(objectsOf(r.Entries), func(o *manifest.Object) bool { return manifest.KindOf(o) == manifest.Service })
	primary := where(services, func(o *manifest.Object) bool { return manifest.IsMarked(o, manifest.PrimaryService) })
	stage := where(services, func(o *manifest.Object) bool { return manifest.IsMarked(o, manifest.StageService) })
	if len(primary) == 0 {
		primary = where(services, func(o *manifest.Object) bool {
			return !slices.Contains(stage, o) && !manifest.IsMarked(o, manifest.DirectApply)
		})
	}
	switch {
	case len(primary) == 0:
		return nil, fmt.Errorf("%s needs a Service whose traffic it can switch; add one to the manifests", r.env.Type)
	case len(primary) > 1:
		return nil, fmt.Errorf("the primary Service could be any of %s; annotate exactly one with %s", list(r.names(primary)), manifest.PrimaryService)
	case len(stage) > 1 || slices.Contains(stage, primary[0]):
		return nil, fmt.Errorf("annotate only one Service with %s, and not the primary one; now it is %s", manifest.StageService, list(r.names(stage)))
	case len(stage) == 0:
		stage = append(stage, stageCopy(primary[0]))
		after := slices.Index(objectsOf(r.Entries), primary[0]) + 1
		r.Entries = slices.Insert(r.Entries, after, &entry{Object: stage[0]})
	}
	for _, service := range []*manifest.Object{primary[0], stage[0]} {
		if len(selectorOf(service)) == 0 {
			return nil, fmt.Errorf("%s has no selector, so a colour alone would pick the pods of other releases too; give it one", r.Client.Name(service))
		}
	}
	return &routing{primary[0], stage[0], workload}, nil
}

func selectorOf(service *manifest.Object) map[string]any {
	selector, _, _ := unstructured.NestedMap(service.Object, "spec", "selector")
	return selector
}

// stageCopy returns a Service like the primary one, less the addresses, ports and names that only one can have.
func stageCopy(primary *manifest.Object) *manifest.Object {
	stage := primary.DeepCopy()
	stage.SetName(primary.GetName() + "-stage")
	for _, key := range []string{manifest.PrimaryService, "external-dns.alpha.kubernetes.io/hostname"} {
		unstructured.RemoveNestedField(stage.Object, "metadata", "annotations", key)
	}
	spec, _ := stage.Object["spec"].(map[string]any)
	if spec["clusterIP"] != "None" {
		delete(spec, "clusterIP")
	}
	for _, key := range []string{"clusterIPs", "externalIPs", "loadBalancerIP", "healthCheckNodePort"} {
		delete(spec, key)
	}
	ports, _ := spec["ports"].([]any)
	for _, port := range ports {
		if fields, isMap := port.(map[string]any); isMap {
			delete(fields, "nodePort")
		}
	}
	return stage
}

// liveRouting returns the parts of the latest blue-green deployment, with the Services as they are
// now. If Berth has made none, the manifests name them.
func (r *release) liveRouting(ctx context.Context) (*routing, error) {
	named, err := r.namedRouting(ctx)
	if err != nil {
		return nil, err
	}
	live := &routing{Workload: named.Workload}
	if live.Primary, err = r.ownService(ctx, named.Primary); err != nil {
		return nil, err
	}
	live.Stage, err = r.ownService(ctx, named.Stage)
	return live, err
}

func (r *release) namedRouting(ctx context.Context) (*routing, error) {
	if latest, found := r.history.standing().of(opBlueGreen).last(); found {
		deployed, err := latest.load(ctx, r.env)
		if err != nil {
			return nil, err
		}
		return deployed.Routing, nil
	}
	scratch := &release{Target: r.Target, record: new(record), env: r.env}
	rendered, err := scratch.renderAs(ctx, 0)
	if err != nil {
		return nil, err
	}
	scratch.fill(rendered, 0)
	return scratch.findRouting()
}

func (r *release) ownService(ctx context.Context, named *manifest.Object) (*manifest.Object, error) {
	live, err := r.Client.Get(ctx, named)
	if err != nil {
		return nil, err
	}
	if live == nil {
		return nil, fmt.Errorf("%s does not exist; run K8sBlueGreenDeploy first", r.Client.Name(named))
	}
	return live, r.checkOwner(live, live)
}
