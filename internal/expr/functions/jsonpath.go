package functions

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/berth-cd/berth/internal/expr"
)

// maxMatches bounds what one segment of a path may select.
const maxMatches = 1 << 20

// Path is a JsonPath in the dialect that Harness reads.
type Path struct {
	query       *spec.PathQuery
	wantsLength bool
}

// ParsePath reads a path. Its leading $ may be left out.
func ParsePath(written string) (Path, error) {
	typed, err := query(written)
	if err != nil {
		return Path{}, err
	}
	typed, wantsLength := cutLength(typed)
	standard, err := standardize(typed)
	if err != nil {
		return Path{}, err
	}
	path, err := jsonpath.Parse(standard)
	if err != nil {
		return Path{}, refuse(expr.Type, "the path is not valid JsonPath")
	}
	return Path{path.Query(), wantsLength}, nil
}

func lookUp(e *expr.Evaluator, pathArg, documentArg any) (any, error) {
	path, err := ParsePath(text(pathArg))
	if err != nil {
		return nil, err
	}
	root, err := decode(documentArg)
	if err != nil {
		return nil, err
	}
	return path.find(e, root)
}

// Find returns the value at a path that can have only one, the list of matches of any other
// path, or nil if nothing matches.
func (p Path) Find(root any) (any, error) { return p.find(new(expr.Evaluator), root) }

// FindText is Find for a value that is wanted as text. More than text comes as JSON.
func (p Path) FindText(root any) (value string, found bool, err error) {
	data, err := p.Find(root)
	if text, isText := data.(string); isText || data == nil {
		return text, isText, err
	}
	return encode(data), true, err
}

func (p Path) find(e *expr.Evaluator, root any) (any, error) {
	found, err := e.Search(func(late func() bool) (any, error) { return selectPath(p.query, root, late) })
	if p.wantsLength {
		return length(found), err
	}
	return found, err
}

func cutLength(path string) (string, bool) {
	if before, ok := strings.CutSuffix(path, ".length()"); ok {
		return before, true
	}
	return strings.CutSuffix(path, ".size()")
}

func length(data any) any {
	var n int
	switch data := data.(type) {
	case []any:
		n = len(data)
	case map[string]any:
		n = len(data)
	case string:
		n = utf8.RuneCountInString(data)
	default:
		return nil
	}
	return json.Number(strconv.Itoa(n))
}

// selection applies the library's selectors one value at a time. Its own walk
// cannot be stopped, and takes a map's members in a different order each time.
type selection struct {
	root    any
	late    func() bool
	matches []any
}

func selectPath(path *spec.PathQuery, root any, late func() bool) (any, error) {
	current := []any{root}
	for _, segment := range path.Segments() {
		s := selection{root: root, late: late}
		for _, data := range current {
			if !s.visit(segment, data) {
				return nil, refuse(expr.Limit, "the path matches more than %d values", maxMatches)
			}
		}
		current = s.matches
	}
	switch {
	case len(current) == 0:
		return nil, nil
	case path.Singular() != nil:
		return current[0], nil
	}
	return current, nil
}

// visit reports whether the selection may go on.
func (s *selection) visit(segment *spec.Segment, data any) bool {
	for _, selector := range segment.Selectors() {
		switch selector := selector.(type) {
		case spec.WildcardSelector:
			s.matches = append(s.matches, children(data)...)
		case *spec.FilterSelector:
			for _, child := range children(data) {
				if !s.late() && selector.Eval(child, s.root) {
					s.matches = append(s.matches, child)
				}
			}
		default:
			s.matches = append(s.matches, selector.Select(data, s.root)...)
		}
		if len(s.matches) > maxMatches || s.late() {
			return false
		}
	}
	return !segment.IsDescendant() || !slices.ContainsFunc(children(data), func(child any) bool { return !s.visit(segment, child) })
}

func children(data any) []any {
	list, _ := data.([]any)
	members, _ := data.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		list = append(list, members[name])
	}
	return list
}
