package awsserver

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"strings"
)

// resolver works out the resources and outputs that a definition would give a stack. It knows Ref,
// Fn::Sub, Fn::Join and Fn::GetAtt; it leaves other functions as they are and ignores conditions.
type resolver struct {
	stack     *stack
	wanted    definition
	resources map[string]resource
	entered   map[string]bool
	refused   *refusal
}

func resolve(st *stack, wanted definition) (resources map[string]resource, outputs map[string]string, refused *refusal) {
	r := resolver{stack: st, wanted: wanted, resources: map[string]resource{}, entered: map[string]bool{}}
	for _, id := range sortedKeys(wanted.Resources) {
		r.resource(id)
	}
	outputs = map[string]string{}
	for _, key := range sortedKeys(wanted.Outputs) {
		outputs[key] = toText(r.value(wanted.Outputs[key].Value))
	}
	return r.resources, outputs, r.refused
}

func (r *resolver) resource(id string) resource {
	if done, found := r.resources[id]; found {
		return done
	}
	if r.entered[id] {
		r.refused = cmp.Or(r.refused, invalid("Circular dependency between resources: [%s]", id))
		return resource{}
	}
	r.entered[id] = true
	made := resource{declaration: r.wanted.Resources[id]}
	made.Properties, _ = r.value(made.Properties).(map[string]any)
	old, exists := r.stack.resources[id]
	if exists && old.Type != made.Type {
		r.refused = cmp.Or(r.refused, invalid("Update of resource type is not permitted. The new template modifies resource type of the following resources: [%s]", id))
	}
	made.physicalID = old.physicalID
	if !exists || replaces(old, made) {
		name, _ := made.Properties[made.Type[strings.LastIndex(made.Type, ":")+1:]+"Name"].(string)
		if name == "" || name == old.physicalID {
			name = r.stack.name + "-" + id + "-" + rand.Text()[:12]
		}
		made.physicalID = name
	}
	r.resources[id] = made
	return made
}

func (r *resolver) value(value any) any {
	switch value := value.(type) {
	case []any:
		items := []any{}
		for _, item := range value {
			items = append(items, r.value(item))
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for _, key := range sortedKeys(value) {
			fields[key] = r.value(value[key])
			if len(value) == 1 {
				if result, known := r.call(key, fields[key]); known {
					return result
				}
			}
		}
		return fields
	}
	return value
}

var placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

func (r *resolver) call(function string, argument any) (result string, known bool) {
	first, second := argument, any(nil)
	if pair, _ := argument.([]any); len(pair) == 2 {
		first, second = pair[0], pair[1]
	}
	switch function {
	case "Ref", "Fn::GetAtt":
		if second != nil {
			return r.lookUp(toText(first) + "." + toText(second)), true
		}
		return r.lookUp(toText(first)), true
	case "Fn::Join":
		items, _ := second.([]any)
		var parts []string
		for _, item := range items {
			parts = append(parts, toText(item))
		}
		return strings.Join(parts, toText(first)), true
	case "Fn::Sub":
		variables, _ := second.(map[string]any)
		return placeholder.ReplaceAllStringFunc(toText(first), func(match string) string {
			name := match[2 : len(match)-1]
			if literal, escaped := strings.CutPrefix(name, "!"); escaped {
				return "${" + literal + "}"
			}
			if value, found := variables[name]; found {
				return toText(value)
			}
			return r.lookUp(name)
		}), true
	}
	return "", false
}

// lookUp gives a resource's attribute as its physical id, a dot and the attribute's name.
func (r *resolver) lookUp(name string) string {
	pseudo := map[string]string{
		"AWS::Region": r.stack.region, "AWS::AccountId": r.stack.account, "AWS::StackName": r.stack.name, "AWS::StackId": r.stack.id,
		"AWS::Partition": "aws", "AWS::URLSuffix": "amazonaws.com", "AWS::NoValue": "",
	}
	if value, found := pseudo[name]; found {
		return value
	}
	if value, found := r.wanted.parameters[name]; found {
		return value
	}
	id, _, _ := strings.Cut(name, ".")
	if _, found := r.wanted.Resources[id]; found {
		return r.resource(id).physicalID + name[len(id):]
	}
	r.refused = cmp.Or(r.refused, malformed("Unresolved resource dependencies [%s] in the Resources block of the template", id))
	return ""
}
