package manifest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/berth-cd/berth/internal/diag"
)

// Fault is a mistake in a file.
type Fault struct {
	At    diag.Pos
	Cause string
}

func (f *Fault) Error() string { return f.At.String() + ": " + f.Cause }

// parseError is a mistake at a line of the rendered text, which need not be that line of the file.
type parseError struct {
	file  string
	line  int
	cause string
}

func (e *parseError) Error() string { return e.file + ": " + e.cause }

// Parse reads the objects in a rendered file as kubectl would, and unpacks lists.
func Parse(file, text string) ([]*Object, error) {
	var objects []*Object
	for _, doc := range splitDocuments(text) {
		encoded, err := doc.toJSON(file)
		if err != nil {
			return nil, err
		}
		var value any
		if err := json.Unmarshal(encoded, &value); err != nil {
			return nil, &parseError{file, doc.line, fmt.Sprintf("the document at rendered line %d holds a number that is out of range; put it in quotes", doc.line)}
		}
		found, err := objectsIn(value)
		if err != nil {
			return nil, &parseError{file, doc.line, fmt.Sprintf("the document at rendered line %d: %v", doc.line, err)}
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// ParseFiles reads the objects in files that are not templates.
func ParseFiles(files []File) ([]*Object, error) {
	var objects []*Object
	for _, file := range files {
		if file.IsHelper() {
			continue
		}
		found, err := Parse(file.Name, file.Text)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// ParsePatches returns each document of a file as JSON. They must be lists of operations, or else maps.
func ParsePatches(file File, operations bool) ([][]byte, error) {
	var patches [][]byte
	for _, doc := range splitDocuments(file.Text) {
		switch encoded, err := doc.toJSON(file.Name); {
		case err != nil:
			return nil, err
		case string(encoded) == "null":
		case operations && encoded[0] != '[':
			return nil, &parseError{file.Name, doc.line, fmt.Sprintf("the patch at line %d is no list of operations; make it one, or make mergeStrategyType Strategic or Merge", doc.line)}
		case !operations && encoded[0] != '{':
			return nil, &parseError{file.Name, doc.line, fmt.Sprintf("the patch at line %d is not a map; for a list of operations, make mergeStrategyType Json", doc.line)}
		default:
			patches = append(patches, encoded)
		}
	}
	if len(patches) == 0 {
		return nil, &parseError{file.Name, 1, "it is empty; write a patch in it"}
	}
	return patches, nil
}

type document struct {
	line int
	text string
}

func (d document) toJSON(file string) ([]byte, error) {
	encoded, err := yaml.YAMLToJSON([]byte(d.text))
	if err != nil {
		line, cause := describeYAMLError(err)
		line = d.line + max(line, 1) - 1
		return nil, &parseError{file, line, fmt.Sprintf("once rendered, line %d is not valid YAML: %s", line, withYAMLFix(cause))}
	}
	return encoded, nil
}

func splitDocuments(text string) []document {
	var documents []document
	start, startLine, offset, number := 0, 1, 0, 0
	for line := range strings.Lines(text) {
		number++
		rest, isMarker := strings.CutPrefix(line, "---")
		if isMarker && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n")) {
			documents = append(documents, document{startLine, text[start:offset]})
			start, startLine = offset, number
		}
		offset += len(line)
	}
	return append(documents, document{startLine, text[start:]})
}

// describeYAMLError passes on only the parser's fixed messages. The decoder's quote the text, often
// cut short so that masking would not recognise it. The line is 0 if unknown.
func describeYAMLError(err error) (line int, cause string) {
	if rest, ok := strings.CutPrefix(err.Error(), "yaml: line "); ok {
		number, cause, _ := strings.Cut(rest, ": ")
		if line, err := strconv.Atoi(number); err == nil {
			return line, cause
		}
	}
	return 0, `a value here or below cannot be read; quote those that hold ": " or start with *, !, @, % or {`
}

// withYAMLFix adds a fix to a cause that has none.
func withYAMLFix(cause string) string {
	if strings.Contains(cause, "; ") {
		return cause
	}
	return cause + "; check the brackets, quotes and indentation near this line"
}

func objectsIn(value any) ([]*Object, error) {
	if value == nil {
		return nil, nil
	}
	fields, isMap := value.(map[string]any)
	if !isMap {
		return nil, errors.New("it is not a Kubernetes object")
	}
	o := &Object{Object: fields}
	if _, hasItems := fields["items"]; !hasItems || !strings.HasSuffix(o.GetKind(), "List") {
		return []*Object{o}, normalise(o)
	}
	items, isList := fields["items"].([]any)
	if !isList && fields["items"] != nil {
		return nil, errors.New("items must be a list")
	}
	var objects []*Object
	for _, item := range items {
		found, err := objectsIn(item)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func normalise(o *Object) error {
	switch {
	case o.GetKind() == "" || o.GroupVersionKind().Version == "":
		return errors.New("it needs an apiVersion and a kind; if the file is not a manifest, make its first line " + skipMarker)
	case o.GetName() == "":
		return fmt.Errorf("the %s needs a metadata.name, in quotes if it looks like a number", o.GetKind())
	}
	metadata := o.Object["metadata"].(map[string]any)
	if _, isText := metadata["namespace"].(string); !isText && metadata["namespace"] != nil {
		return fmt.Errorf("the namespace of %s %s must be text; put it in quotes", o.GetKind(), o.GetName())
	}
	// A manifest saved from a cluster has these, and they would not fit the live object.
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		delete(metadata, key)
	}
	annotations, _ := metadata["annotations"].(map[string]any)
	for key, value := range annotations {
		if set, isBool := value.(bool); isBool && strings.HasPrefix(key, "harness.io/") {
			annotations[key] = strconv.FormatBool(set)
		}
	}
	if KindOf(o) == Secret {
		if err := normaliseSecret(o); err != nil {
			return fmt.Errorf("in Secret %s, %w", o.GetName(), err)
		}
	}
	return nil
}
