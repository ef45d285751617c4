package artifact

import (
	"slices"
	"testing"
)

func TestVersionOrder(t *testing.T) {
	ascending := []string{"1.9", "1.10", "1.10-rc1", "1.10.1", "007", "7", "99999999999999999999", "100000000000000000000", "build-9", "build-10", "latest", "v1"}
	for i, a := range ascending {
		for _, b := range ascending[i+1:] {
			if want := []string{b, a}; !slices.Equal(descending([]string{a, b}), want) || !slices.Equal(descending(want), want) {
				t.Errorf("%s is not below %s", a, b)
			}
		}
	}
}

func TestWholePattern(t *testing.T) {
	files := []string{"a-9.war", "a-10.war", "a-10.war.sha1", "b.zip"}
	for p, want := range map[Pattern]string{
		{Text: `a-.*\.war`}:              "a-10.war.sha1",
		{Text: `a-.*\.war`, Whole: true}: "a-10.war",
		{Text: `b|a-9.war`, Whole: true}: "a-9.war",
	} {
		if got, err := Highest(files, "files", p); got != want || err != nil {
			t.Errorf("%+v: got %q, %v", p, got, err)
		}
	}
}
