package policy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/source"
)

type files map[string]string

func compile(t *testing.T, project files, paths ...string) (*Set, diag.List) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range project {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Compile(source.Folder(dir), paths, diag.Pos{File: "pipeline.yaml", Line: 7})
}

func inMain(rules string) files { return files{"p/main.rego": "package main\n" + rules} }

func TestVerdicts(t *testing.T) {
	const annotated = "package main\n\n# METADATA\n# title: Too big\ndeny contains rego.metadata.rule().title if input.size > 1\n"
	for name, c := range map[string]struct {
		project files
		want    Verdict
	}{
		"nothing holds": {inMain(`deny contains "no" if input.size > 9`), Verdict{}},
		"kinds and suffixes": {
			inMain("deny contains \"a\"\nviolation_b_2 contains {\"msg\": \"b\", \"id\": 1}\nwarn_c contains \"c\"\ndenying contains \"d\""),
			Verdict{[]string{"main: a", "main: b"}, []string{"main: c"}},
		},
		"exceptions": {
			inMain("deny contains \"a\"\ndeny_b contains \"b\"\nwarn_b contains \"w\"\ndeny_c contains \"c\"\nexception contains [\"\", \"b\"] if input.size == 2"),
			Verdict{Denials: []string{"main: c"}},
		},
		"an exception keeps to its package": {
			files{"p/a.rego": "package a\nexception contains [\"\"]", "p/b.rego": "package b[\"c-d\"]\ndeny contains \"b\""},
			Verdict{Denials: []string{`b["c-d"]: b`}},
		},
		"imports, helpers, tests and fixtures": {
			files{
				"p/a.rego":       "package main\nimport data.lib\ndeny contains \"a\" if lib.deny_if(limit)",
				"p/b.rego":       "package main\nimport rego.v1\nlimit := count(data.lib.deny_list)\nwarn_above := limit + 1",
				"p/lib/lib.rego": "package lib\ndeny_list := [\"x\"]\ndeny_if(n) if input.size > n",
				"p/a_test.rego":  "package main\ntest_a if deny with input as parse_config(\"json\", \"{}\")",
				"p/broken.json":  "{",
			},
			Verdict{Denials: []string{"main: a"}},
		},
		"data": {
			files{
				"p/a.rego": "package main\nimport data.aws\ndeny contains sprintf(\"%v %v\", [data.most, aws.regions])", "p/fixtures/x.json": "{",
				"p/limits.json": `{"most": 3, "name": 1}`, "p/plan.json": `{"name": 2}`, "p/aws/any.yaml": "regions: [eu]",
			},
			Verdict{Denials: []string{`main: 3 ["eu"]`}},
		},
		"annotations":     {files{"p/a.rego": annotated}, Verdict{Denials: []string{"main: Too big"}}},
		"BOM and CRLF":    {files{"p/a.rego": "\ufeff" + strings.ReplaceAll(annotated, "\n", "\r\n")}, Verdict{Denials: []string{"main: Too big"}}},
		"all digits":      {inMain(`deny contains sprintf("%d", [input.id])`), Verdict{Denials: []string{"main: 12345678901234567890"}}},
		"no message":      {inMain("deny if input.size > 1"), Verdict{Denials: []string{"main: deny holds, and gives no message"}}},
		"false":           {inMain("default deny := false"), Verdict{}},
		"if, no contains": {inMain(`deny[msg] if msg := "a"`), Verdict{Denials: []string{"main: a"}}},
		"no msg":          {inMain(`deny contains {"id": 1}`), Verdict{Denials: []string{`main: {"id":1}`}}},
	} {
		t.Run(name, func(t *testing.T) {
			set, faults := compile(t, c.project, "./p/")
			if len(faults) > 0 {
				t.Fatal(faults)
			}
			got, err := set.Evaluate(t.Context(), []byte(`{"size": 2, "id": 12345678901234567890}`))
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestWhatPassesByMistakeIsWarnedOf(t *testing.T) {
	for rules, want := range map[string]string{
		`deny contains "big" if { some size in input.sizes; to_number(size) > 1 }`: "p/main.rego:2:52: to_number: ",
		`Deny contains "typo"`: "allow everything",
	} {
		set, _ := compile(t, inMain(rules), "p")
		got, err := set.Evaluate(t.Context(), []byte(`{"sizes": ["L", "XL"]}`))
		if err != nil || len(got.Denials) > 0 || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], want) {
			t.Errorf("%s: %v, %v", rules, got, err)
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		project     files
		path, where string
		says        string
	}{
		{inMain("\ndeny[msg] { msg := 1 }"), "p", "p/main.rego:3", "Rego v0"},
		{inMain("deny contains if {"), "p", "p/main.rego:2", "correct the Rego"},
		{inMain("deny contains msg if input.x"), "p", "p/main.rego:2", "give it a value"},
		{inMain(`deny contains 1 if http.send({})`), "p", "p/main.rego:2", "http.send is not available"},
		{inMain(`deny contains net.lookup_ip_addr("localhost")`), "p", "p/main.rego:2", "net.lookup_ip_addr is not available"},
		{inMain(`deny contains opa.runtime().env`), "p", "p/main.rego:2", "opa.runtime is not available"},
		{inMain("deny contains 1 if data.limits.x"), "p", "p/main.rego:2", "nothing defines data.limits"},
		{inMain("allow := true"), "p", "pipeline.yaml:7", "allow everything"},
		{inMain(""), "", "pipeline.yaml:7", "is empty"},
		{inMain(""), "../p", "pipeline.yaml:7", "leads out"},
		{inMain(strings.Repeat("#", maxFileSize)), "p", "p/main.rego", "at most 8 MiB"},
		{files{"p/README.md": ""}, "p", "pipeline.yaml:7", "has no policy"},
		{files{"p/a.json": "{}"}, "p", "pipeline.yaml:7", "no .rego file"},
		{files{"p/a.rego": ""}, "p", "p/a.rego:1", "empty module"},
		{files{"p/a.rego": "package a\ndeny contains data.x", "p/a.json": `{"x": 1}`, "p/b.json": `{"x": 2}`}, "p", "p/b.json", "data.x a different value"},
	} {
		_, faults := compile(t, c.project, c.path)
		if !slices.ContainsFunc(faults, func(d diag.Diagnostic) bool {
			return strings.HasPrefix(d.Pos.String(), c.where) && strings.Contains(d.Message, c.says)
		}) {
			t.Errorf("want %q at %s, got %v", c.says, c.where, faults)
		}
	}
}

func TestASchemaFetchesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the policy reached the network") }))
	defer server.Close()
	set, faults := compile(t, inMain(fmt.Sprintf(`deny contains "refused" if not json.verify_schema({"$ref": %q})[0]`, server.URL)), "p")
	if set == nil {
		t.Fatal(faults)
	}
	if verdict, err := set.Evaluate(t.Context(), []byte("{}")); err != nil || len(verdict.Denials) != 1 {
		t.Error(verdict, err)
	}
}

func TestEvaluationIsStopped(t *testing.T) {
	set, _ := compile(t, inMain("n := numbers.range(1, 10000)\ndeny contains 1 if { some a in n; some b in n; some c in n; a + b + c < 0 }"), "p")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := set.Evaluate(ctx, []byte("{}")); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestAConflictIsNoPass(t *testing.T) {
	set, _ := compile(t, inMain("x := 1 if input.a\nx := 2 if input.a\ndeny contains 1 if x == 3"), "p")
	if _, err := set.Evaluate(t.Context(), []byte(`{"a": true}`)); err == nil || !strings.Contains(err.Error(), "p/main.rego:") {
		t.Error(err)
	}
}
