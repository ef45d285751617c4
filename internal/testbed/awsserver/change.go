package awsserver

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// change is what a change set does to one resource: Add, Modify or Remove.
type change struct {
	id, action    string
	before, after resource
	// attributes are those that differ, other than Properties.
	attributes []string
}

func compare(before, after map[string]resource, retagged bool) []change {
	var changes []change
	for _, id := range sortedKeys(after) {
		old, exists := before[id]
		c := change{id: id, action: "Modify", before: old, after: after[id]}
		if !exists {
			c.action = "Add"
			changes = append(changes, c)
			continue
		}
		c.attributes = differing(
			map[string]any{"DeletionPolicy": old.DeletionPolicy, "UpdateReplacePolicy": old.UpdateReplacePolicy, "Tags": false},
			map[string]any{"DeletionPolicy": c.after.DeletionPolicy, "UpdateReplacePolicy": c.after.UpdateReplacePolicy, "Tags": retagged})
		if c.attributes != nil || differing(old.Properties, c.after.Properties) != nil {
			changes = append(changes, c)
		}
	}
	for _, id := range sortedKeys(before) {
		if _, kept := after[id]; !kept {
			changes = append(changes, change{id: id, action: "Remove", before: before[id]})
		}
	}
	return changes
}

func differing(before, after map[string]any) []string {
	all := map[string]any{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	maps.DeleteFunc(all, func(key string, _ any) bool { return toJSON(before[key]) == toJSON(after[key]) })
	return sortedKeys(all)
}

func immutable(property string) bool { return strings.HasSuffix(property, "Name") }

func replaces(before, after resource) bool {
	return slices.ContainsFunc(differing(before.Properties, after.Properties), immutable)
}

func (c change) replaces() bool { return c.action == "Modify" && replaces(c.before, c.after) }

// verb begins the statuses of the change's events.
func (c change) verb() string {
	if c.action == "Add" {
		return "CREATE"
	}
	return "UPDATE"
}

func (c change) member() element {
	fields := text("Action", c.action) + text("LogicalResourceId", c.id) + text("PhysicalResourceId", c.before.physicalID) +
		text("ResourceType", cmp.Or(c.after.Type, c.before.Type))
	switch {
	case c.action == "Remove":
		fields += text("PolicyAction", c.before.fate())
	case c.replaces():
		fields += text("Replacement", "True") + text("PolicyAction", "ReplaceAnd"+cmp.Or(c.after.UpdateReplacePolicy, "Delete")) + c.details()
	case c.action == "Modify":
		fields += text("Replacement", "False") + c.details()
	}
	return member(text("Type", "Resource"), group("ResourceChange", fields))
}

func (c change) details() element {
	var details, scope []element
	add := func(attribute, name string) {
		recreation := "Never"
		if immutable(name) {
			recreation = "Always"
		}
		scope = append(scope, text("member", attribute))
		details = append(details, member(text("ChangeSource", "DirectModification"), text("Evaluation", "Static"),
			group("Target", text("Attribute", attribute), text("Name", name), text("RequiresRecreation", recreation))))
	}
	for _, name := range differing(c.before.Properties, c.after.Properties) {
		add("Properties", name)
	}
	for _, attribute := range c.attributes {
		add(attribute, "")
	}
	return group("Scope", slices.Compact(scope)...) + group("Details", details...)
}
