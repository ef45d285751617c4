// Package artifact is what the types of artifact share: the order of versions, the names and checksums of
// files, a client for the servers that hold them, and Save, which fetches one.
package artifact

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/expr"
)

var versionPiece = regexp.MustCompile(`\d+|\D+`)

// Pattern is a Java regular expression, and the key of the spec that it is written under.
type Pattern struct {
	Key, Text string
	// Whole has it match all of a version. Otherwise, like Harness, Berth looks for it anywhere in one.
	Whole bool
}

func (p Pattern) matches(version string) (bool, error) {
	pattern := p.Text
	if p.Whole {
		pattern = `^(?:` + pattern + `)\z`
	}
	found, err := new(expr.Evaluator).Find(pattern, version, 1)
	return len(found) > 0, err
}

// Highest returns the highest of some versions that matches. The plural is what its error calls them.
func Highest(versions []string, plural string, p Pattern) (string, error) {
	versions = descending(versions)
	for _, version := range versions {
		if found, err := p.matches(version); found || err != nil {
			return version, err
		}
	}
	return "", fmt.Errorf("none of its %d %s matches the %s %s%s", len(versions), plural, p.Key, p.Text, Sample(versions))
}

// Sample is a clause that names the highest few of some versions, or "".
func Sample(versions []string) string {
	if len(versions) == 0 {
		return ""
	}
	versions = descending(versions)
	return "; the highest are " + strings.Join(versions[:min(len(versions), 5)], ", ")
}

func descending(versions []string) []string {
	pieces := make(map[string][]string, len(versions))
	for _, version := range versions {
		pieces[version] = versionPiece.FindAllString(version, -1)
	}
	return slices.Compact(slices.SortedFunc(slices.Values(versions), func(a, b string) int {
		return cmp.Or(slices.CompareFunc(pieces[b], pieces[a], comparePieces), cmp.Compare(b, a))
	}))
}

// comparePieces orders versions as text, but with each run of digits as one number.
func comparePieces(a, b string) int {
	isNumber := func(piece string) bool { return piece[0] >= '0' && piece[0] <= '9' }
	if !isNumber(a) || !isNumber(b) {
		return cmp.Compare(a, b)
	}
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
