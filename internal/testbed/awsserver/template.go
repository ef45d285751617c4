package awsserver

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// template holds every scalar as text, and short tags in their long form.
type template struct {
	Description string
	Parameters  map[string]struct {
		Type, NoEcho  string
		Default       *string
		AllowedValues []string
	}
	Resources map[string]declaration
	Outputs   map[string]struct{ Value any }
}

type declaration struct {
	Type, DeletionPolicy, UpdateReplacePolicy string
	Properties                                map[string]any
}

var (
	sections     = []string{"AWSTemplateFormatVersion", "Description", "Metadata", "Parameters", "Rules", "Mappings", "Conditions", "Transform", "Resources", "Outputs", "Hooks", "Globals"}
	alphanumeric = regexp.MustCompile(`^[A-Za-z0-9]+$`)
)

func malformed(format string, args ...any) *refusal {
	return invalid("Template format error: "+format, args...)
}

func parseTemplate(body string) (*template, *refusal) {
	var fromJSON any
	if json.Unmarshal([]byte(body), &fromJSON) == nil {
		plain, _ := json.Marshal(fromJSON) // This drops the escapes and tabs that YAML would refuse.
		body = string(plain)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(body), &document); err != nil {
		return nil, malformed("YAML not well-formed. (%v)", err)
	}
	if hasAlias(&document) {
		return nil, invalid("Template error: YAML aliases are not allowed in CloudFormation templates")
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, malformed("unsupported structure.")
	}
	root, _ := longForm(document.Content[0]).(map[string]any)
	for _, section := range sortedKeys(root) {
		if !slices.Contains(sections, section) {
			return nil, invalid("Invalid template property or properties [%s]", section)
		}
	}
	var t template
	if err := json.Unmarshal([]byte(toJSON(root)), &t); err != nil {
		return nil, malformed("unsupported structure. (%v)", err)
	}
	return &t, t.check()
}

func (t *template) check() *refusal {
	if len(t.Resources) == 0 {
		return malformed("At least one Resources member must be defined.")
	}
	for _, id := range sortedKeys(t.Resources) {
		if !alphanumeric.MatchString(id) {
			return malformed("Resource name %s is non alphanumeric.", id)
		}
		if t.Resources[id].Type == "" {
			return malformed("[/Resources/%s] Every Resources object must contain a Type member.", id)
		}
	}
	for _, parameter := range t.Parameters {
		if parameter.Type == "" {
			return malformed("Every Parameters object must contain a Type member.")
		}
	}
	for _, output := range t.Outputs {
		if output.Value == nil {
			return malformed("Every Outputs member must contain a Value object")
		}
	}
	return nil
}

func hasAlias(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}

func longForm(node *yaml.Node) any {
	var value any
	switch {
	case node.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			fields[pair[0].Value] = longForm(pair[1])
		}
		value = fields
	case node.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range node.Content {
			items = append(items, longForm(item))
		}
		value = items
	case node.Tag != "!!null":
		value = node.Value
	}
	switch name, tagged := strings.CutPrefix(node.Tag, "!"); {
	case !tagged || strings.HasPrefix(name, "!"):
		return value
	case name == "Ref" || name == "Condition":
		return map[string]any{name: value}
	default:
		return map[string]any{"Fn::" + name: value}
	}
}

func toJSON(value any) string {
	encoded, _ := json.Marshal(value) // Only maps, lists and text come here.
	return string(encoded)
}

func toText(value any) string {
	if plain, is := value.(string); is {
		return plain
	}
	return toJSON(value)
}

// checkCapabilities demands consent to IAM resources, and the wider consent to those with names.
func (t *template) checkCapabilities(given []string) *refusal {
	needed := ""
	for _, declared := range t.Resources {
		kind, isIAM := strings.CutPrefix(declared.Type, "AWS::IAM::")
		if isIAM && kind != "Policy" && declared.Properties[kind+"Name"] != nil {
			needed = "CAPABILITY_NAMED_IAM"
		} else if isIAM && needed == "" {
			needed = "CAPABILITY_IAM"
		}
	}
	for _, capability := range given {
		if !slices.Contains([]string{"CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"}, capability) {
			return violates("capabilities", "satisfy enum value set: [CAPABILITY_AUTO_EXPAND, CAPABILITY_NAMED_IAM, CAPABILITY_IAM]")
		}
	}
	if needed == "" || slices.Contains(given, needed) || slices.Contains(given, "CAPABILITY_NAMED_IAM") {
		return nil
	}
	return refuse("InsufficientCapabilitiesException", "Requires capabilities : [%s]", needed)
}
