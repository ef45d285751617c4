package template

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-cd/berth/internal/expr"
)

// Pairs are parameters or tags, with their secrets as references.
type Pairs map[string]expr.Text

// Parameters reads a list of ParameterKey and ParameterValue.
func Parameters(file expr.Text) (Pairs, error) { return pairs(file, "ParameterKey", "ParameterValue") }

// Tags reads a list of key and value.
func Tags(file expr.Text) (Pairs, error) { return pairs(file, "key", "value") }

var standIn = regexp.MustCompile(`berth-secret-(\d+)-end`)

// pairs parses a file with stand-ins for its secrets, so that a quote in one cannot break the file.
func pairs(file expr.Text, keyName, valueName string) (Pairs, error) {
	var text strings.Builder
	for i, part := range file {
		if part.Secret != "" {
			part.Text = fmt.Sprintf("berth-secret-%d-end", i)
		}
		text.WriteString(part.Text)
	}
	root, err := decode(text.String())
	if err != nil {
		return nil, err
	}
	shape := fmt.Sprintf(`write [{"%s": "…", "%s": "…"}]`, keyName, valueName)
	if root.Kind != yaml.SequenceNode {
		return nil, fmt.Errorf("it is not a list; %s", shape)
	}
	found := Pairs{}
	for i, item := range root.Content {
		var key, value *yaml.Node
		for name, n := range fields(item) {
			if strings.EqualFold(name, keyName) {
				key = n
			} else if strings.EqualFold(name, valueName) {
				value = n
			}
		}
		if literal(key) == "" || value == nil || value.Kind != yaml.ScalarNode || function(value) != "" {
			return nil, fmt.Errorf("%s lacks a %s, or a %s that is text; %s", cmp.Or(literal(key), fmt.Sprint("item ", i+1)), keyName, valueName, shape)
		}
		found[key.Value] = withSecrets(value.Value, file)
	}
	return found, nil
}

func withSecrets(value string, file expr.Text) (text expr.Text) {
	done := 0
	for _, match := range standIn.FindAllStringSubmatchIndex(value, -1) {
		if i, err := strconv.Atoi(value[match[2]:match[3]]); err == nil && i < len(file) && file[i].Secret != "" {
			text, done = append(text, expr.Part{Text: value[done:match[0]]}, expr.Part{Secret: file[i].Secret}), match[1]
		}
	}
	return append(text, expr.Part{Text: value[done:]})
}
