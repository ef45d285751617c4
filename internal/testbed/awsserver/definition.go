package awsserver

import (
	"cmp"
	"slices"
	"strings"
)

// definition is what a stack is told to be. It does not change once a change set holds it.
type definition struct {
	template
	body, role       string
	parameters, tags map[string]string
	capabilities     []string
}

// define reads a CreateChangeSet request, which may refer to the stack's previous definition.
func (s *Server) define(r request, previous definition) (definition, *refusal) {
	d := definition{role: cmp.Or(r.Get("RoleARN"), previous.role), capabilities: r.list("Capabilities")}
	if d.role != "" && !roleARN.MatchString(d.role) {
		return d, invalid("Role %s is invalid or cannot be assumed", d.role)
	}
	var refused *refusal
	if d.body, refused = s.templateBody(r, previous.body); refused != nil {
		return d, refused
	}
	parsed, refused := parseTemplate(d.body)
	if refused != nil {
		return d, refused
	}
	d.template = *parsed
	refused = cmp.Or(d.readParameters(r, previous.parameters), d.readTags(r, previous.tags), d.checkCapabilities(d.capabilities))
	return d, refused
}

func (s *Server) templateBody(r request, previous string) (string, *refusal) {
	body, address, reuse := r.Get("TemplateBody"), r.Get("TemplateURL"), r.Get("UsePreviousTemplate") == "true"
	switch {
	case body != "" && address != "", reuse && body+address != "":
		return "", invalid("Specify exactly one of TemplateBody, TemplateURL and UsePreviousTemplate.")
	case len(body) > 51200:
		return "", violates("templateBody", "have length less than or equal to 51200")
	case body != "":
		return body, nil
	case address != "":
		return s.templateAt(address)
	case reuse && previous != "":
		return previous, nil
	}
	return "", invalid("Either Template URL or Template Body must be specified.")
}

func (d *definition) readParameters(r request, previous map[string]string) *refusal {
	d.parameters = map[string]string{}
	var undeclared, missing []string
	for _, member := range r.members("Parameters", ".ParameterKey") {
		key, value := r.Get(member+".ParameterKey"), r.Get(member+".ParameterValue")
		if r.Get(member+".UsePreviousValue") == "true" {
			if value != "" {
				return invalid("Invalid input for parameter key %s. Cannot specify usePreviousValue as true and non empty value for a parameter", key)
			}
			var found bool
			if value, found = previous[key]; !found {
				return invalid("Invalid input for parameter key %s. Cannot specify usePreviousValue as true for a parameter key not in the previous template", key)
			}
		} else if !r.Has(member + ".ParameterValue") {
			return invalid("Invalid input for parameter key %s. Need to specify either usePreviousValue as true or a value for the parameter", key)
		}
		if _, declared := d.Parameters[key]; !declared {
			undeclared = append(undeclared, key)
		}
		d.parameters[key] = value
	}
	for _, key := range sortedKeys(d.Parameters) {
		declared := d.Parameters[key]
		if _, given := d.parameters[key]; !given {
			if declared.Default == nil {
				missing = append(missing, key)
				continue
			}
			d.parameters[key] = *declared.Default
		}
		if declared.AllowedValues != nil && !slices.Contains(declared.AllowedValues, d.parameters[key]) {
			return invalid("Parameter '%s' must be one of AllowedValues", key)
		}
	}
	switch {
	case undeclared != nil:
		return invalid("Parameters: [%s] do not exist in the template", strings.Join(undeclared, ", "))
	case missing != nil:
		return invalid("Parameters: [%s] must have values", strings.Join(missing, ", "))
	}
	return nil
}

func (d *definition) readTags(r request, previous map[string]string) *refusal {
	members := r.members("Tags", ".Key")
	if members == nil && !r.Has("Tags") {
		d.tags = previous
		return nil
	}
	if len(members) > 50 {
		return violates("tags", "have length less than or equal to 50")
	}
	d.tags = map[string]string{}
	for _, member := range members {
		key, value := r.Get(member+".Key"), r.Get(member+".Value")
		switch {
		case key == "" || len([]rune(key)) > 128:
			return violates(member+".Key", "have length between 1 and 128")
		case value == "" || len([]rune(value)) > 256:
			return violates(member+".Value", "have length between 1 and 256")
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			return invalid("aws: prefixed tag key names are not allowed for external use.")
		case d.tags[key] != "":
			return invalid("Duplicate tag key %s", key)
		}
		d.tags[key] = value
	}
	return nil
}

// fields has what the descriptions of a stack and of a change set share.
func (d *definition) fields() element {
	var parameters, tags, capabilities []element
	for _, key := range sortedKeys(d.parameters) {
		value := d.parameters[key]
		if strings.EqualFold(d.Parameters[key].NoEcho, "true") {
			value = "****"
		}
		parameters = append(parameters, member(text("ParameterKey", key), textOrEmpty("ParameterValue", value)))
	}
	for _, key := range sortedKeys(d.tags) {
		tags = append(tags, member(text("Key", key), text("Value", d.tags[key])))
	}
	for _, capability := range d.capabilities {
		capabilities = append(capabilities, text("member", capability))
	}
	return group("Parameters", parameters...) + group("Tags", tags...) + group("Capabilities", capabilities...)
}
