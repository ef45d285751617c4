package scope

import (
	"errors"
	"fmt"
	"slices"

	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/step"
)

func unresolved(format string, args ...any) error {
	return &expr.Error{Kind: expr.Unresolved, Err: fmt.Errorf(format, args...)}
}

var errHostsUnknown = errors.New("the hosts are not known yet")

// hostList returns the outputs that list the stage's hosts: those of the last step so far that found
// some, or else the infrastructure's.
func (v stageView) hostList() (map[string]any, error) {
	var paths []string
	if i := v.of.Infrastructure; i != nil && v.Catalog.Infrastructures[i.Type].Hosts != nil {
		paths = append(paths, i.Path)
	}
	for _, s := range v.of.Forward() {
		if v.Catalog.Steps[s.Type].FindsHosts {
			paths = append(paths, s.Path)
		}
	}
	for _, path := range slices.Backward(paths) {
		switch outputs, listed := v.Progress(path).Outputs.(map[string]any); {
		case v.Progress(path).Outputs == nil:
		case !listed || v.Run == nil && outputs[step.HostsOutput] == nil:
			return nil, errHostsUnknown
		default:
			return outputs, nil
		}
	}
	switch {
	case v.Run == nil && (v.of.Partial || v.of.Infrastructure == nil && v.isIncomplete() || v.hasUnknownInfrastructure()):
		return nil, errHostsUnknown
	case len(paths) > 0:
		return nil, unresolved("the stage %q has not found its hosts at this point", v.of.Identifier)
	}
	return nil, unresolved("the stage %q has no hosts; they come from an infrastructure such as Pdc, or from a FetchInstanceScript step", v.of.Identifier)
}

// hasUnknownInfrastructure is true after a fault that is reported elsewhere.
func (v stageView) hasUnknownInfrastructure() bool {
	if v.of.Infrastructure == nil {
		return false
	}
	_, known := v.Catalog.Infrastructures[v.of.Infrastructure.Type]
	return !known
}

// later makes a value, or a failure, of a result that may have to wait for the hosts.
func later(value any, err error) any {
	switch {
	case errors.Is(err, errHostsUnknown):
		return expr.Unknown{}
	case err != nil:
		return failing(err)
	}
	return value
}

func (v stageView) hosts() any {
	outputs, err := v.hostList()
	return later(outputs[step.HostsOutput], err)
}

// repeatedItems are the items of the repeat loops that a step is in, the innermost first.
func (v stageView) repeatedItems(current *spec.Step) (items []string) {
	for _, c := range slices.Backward(v.of.Copies(current)) {
		if item := c.Repeat.Get("item"); item != nil {
			items = append(items, item.String())
		}
	}
	return items
}

// Repeats reports whether the step is in a loop that may give it a host.
func (r Resolver) Repeats() bool {
	return slices.ContainsFunc(r.Stage.Copies(r.Step), func(c *spec.Copy) bool { return c.Pattern || c.Repeat.Get("item") != nil })
}

// Instance returns the host of that name or, for "", the one that the step is repeated for.
// Of a host that the stage does not list, only the name is known.
func (r Resolver) Instance(name string) (step.Instance, error) {
	return stageView{r.of(r.owner()), r.Stage}.findInstance(r.Step, name)
}

func (v stageView) findInstance(current *spec.Step, name string) (step.Instance, error) {
	names := []string{name}
	if name == "" {
		names = v.repeatedItems(current)
	}
	if len(names) == 0 {
		return step.Instance{}, unresolved("the step is not repeated for each host; give it, or a group around it, strategy: {repeat: {items: <+stage.output.hosts>}}")
	}
	outputs, _ := v.hostList()
	listed, _ := outputs[step.InstancesOutput].(map[string]any)
	for _, name := range names {
		if fields, found := listed[name].(map[string]any); found {
			instance := step.Instance{Name: name, Properties: map[string]string{}}
			instance.PrivateIP, instance.PublicIP = plainText(fields["privateIp"]), plainText(fields["publicIp"])
			properties, _ := fields["properties"].(map[string]any)
			for key, value := range properties {
				instance.Properties[key] = plainText(value)
			}
			return instance, nil
		}
	}
	return step.Instance{Name: names[0]}, nil
}

func plainText(value any) string {
	if sensitive, isSensitive := value.(expr.Sensitive); isSensitive {
		value = sensitive.Value
	}
	text, _ := value.(string)
	return text
}

func (v stageView) instance(current *spec.Step) any {
	if v.Run == nil && (Resolver{Stage: v.of, Step: current}).Repeats() {
		return expr.Unknown{}
	}
	instance, err := v.findInstance(current, "")
	if err != nil {
		return failing(err)
	}
	// The outputs, unlike the instance, say which properties are sensitive.
	outputs, _ := v.hostList()
	listed, _ := outputs[step.InstancesOutput].(map[string]any)
	fields, _ := listed[instance.Name].(map[string]any)
	properties, _ := fields["properties"].(map[string]any)
	host := map[string]any{"hostName": instance.Name, "instanceName": instance.Name, "properties": properties}
	for _, name := range []string{"privateIp", "publicIp"} {
		if fields[name] != nil {
			host[name] = fields[name]
		}
	}
	return map[string]any{"name": instance.Name, "hostName": instance.Name, "host": host, "properties": properties}
}
