package scripted

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

func TestPick(t *testing.T) {
	const items = `{"items": [{"v": 1.10, "a": [{"down-url": "u"}], "o": {"k": 1}}, {"v": "1.9"}, {"v": 1.10}, {"v": null}]}`
	for _, tc := range []struct{ result, array, version, attribute, want string }{
		{items, "$.items", "v", "a[0].down-url", "1.10 u"},
		{items, "items[*]", "$.v", "o", `1.10 {"k":1}`},
		{items, "items", "v", "missing", "1.10 "},
		{`["1.2", "1.11", "2"]`, "", "", "$", "1.11 1.11"},
		{`["2", "3"]`, "", "", "$", "none of its 2 versions matches the versionRegex ^1; the highest are 3, 2"},
		{items, "results", "v", "v", "has no items at results"},
		{items, "items", "version", "v", "none of the script's 4 items has a version at version"},
		{`[{"v": 1, "big": "` + strings.Repeat("x", maxValue+1) + `"}]`, "", "v", "big", "larger than the limit of 16 KiB"},
	} {
		var result any
		if err := step.Unmarshal([]byte(tc.result), &result); err != nil {
			t.Fatal(err)
		}
		s := artifactSpec{VersionRegex: "^1"}
		s.Scripts.FetchAll = listing{ArrayPath: tc.array, VersionPath: tc.version, Attributes: []attribute{{Name: "a", Value: tc.attribute}}}
		found, err := s.pick(result)
		if got := found.Tag + " " + found.Metadata["a"]; err == nil && got != tc.want || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s, %s, %s: got %q, %v", tc.array, tc.version, tc.attribute, got, err)
		}
	}
}

func TestPathsWithAndWithoutTheRoot(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 1000 {
		var document any = "leaf"
		var written string
		for range 1 + random.IntN(4) {
			if name := []string{"", "a", "b_1", "down-url", "x-1-y"}[random.IntN(5)]; name == "" {
				document, written = []any{nil, document}, "[1]"+written
			} else {
				document, written = map[string]any{name: document, "other": 1}, "."+name+written
			}
		}
		for _, text := range []string{"$" + written, strings.TrimPrefix(written, ".")} {
			path, err := parsePath(text)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := textAt(path, document); got != "leaf" || err != nil {
				t.Fatalf("%s: got %q, %v", text, got, err)
			}
		}
	}
}
