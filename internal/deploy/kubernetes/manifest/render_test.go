package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-cd/berth/internal/source"
)

func renderFiles(values []string, files ...File) ([]*Object, error) {
	merged := Values{}
	for _, text := range values {
		if err := merged.Add("values.yaml", text); err != nil {
			return nil, err
		}
	}
	templates, faults := Compile(files)
	if len(faults) > 0 {
		return nil, faults[0]
	}
	return templates.Render(merged)
}

// inConfigMap puts a template on line 6 of a file, where its output becomes data.out.
func inConfigMap(template string) File {
	return File{"k8s/app.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  out: |-\n    " + template + "\n"}
}

func TestTemplates(t *testing.T) {
	helpers := File{"k8s/_helpers.tpl", `{{ define "name" }}app-{{ .Values.a }}{{ end }}`}
	for _, tc := range []struct {
		name, template string
		values         []string
		want           string
	}{
		{"later wins, maps merge", `{{ toJson .Values }}`, []string{"m: {a: 1, b: 2}\nl: [1, 2]", "m: {b: 3}\nl: [9]"}, `{"l":[9],"m":{"a":1,"b":3}}`},
		{"documents of one file merge", `{{ .Values.a }}{{ .Values.b }}`, []string{"a: 1\n---\nb: 2\n---\n", "", "# none"}, "12"},
		{"an alias is a copy", `{{ .Values.x.a }}{{ .Values.y.a }}{{ .Values.z.a }}`, []string{"x: &x {a: 1}\ny: *x\nz: {a: 3, <<: *x}", "y: {a: 2}"}, "123"},
		{"numbers stay as typed", `{{ range .Values.n }}{{ . }} {{ end }}.`, []string{"n: [1.10, 9007199254740993, 123456789012345678901234, 007, 1e3, 2.5, 1000000]"}, "1.10 9007199254740993 123456789012345678901234 007 1e3 2.5 1000000 ."},
		{"numbers through functions", `{{ quote .Values.v }} {{ toYaml .Values }} {{ toJson .Values }} {{ toString .Values.v }}`, []string{"v: 1.10"}, `"1.10" v: 1.10 {"v":1.10} 1.10`},
		{"integers compute", `{{ if eq .Values.n 2 }}{{ add .Values.n 1 }}{{ end }}`, []string{"n: 2"}, "3"},
		{"no is false unless quoted", `{{ if .Values.a }}a{{ end }}{{ .Values.b }}`, []string{"a: no\nb: 'no'"}, "no"},
		{"dates stay text", `{{ .Values.d }}`, []string{"d: 2024-01-02"}, "2024-01-02"},
		{"if on a missing key", `{{ if .Values.a.b }}x{{ else }}y{{ end }}{{ range .Values.l }}z{{ end }}`, nil, "y"},
		{"default on a missing key", `{{ .Values.a | default "d" | quote }}{{ $b := .Values.b }}{{ default 1 $b }}`, nil, `"d"1`},
		{"quote of an empty key", `[{{ .Values.a | quote }}]`, []string{"a:"}, "[]"},
		{"shared define", `{{ template "name" . }}`, []string{"a: b"}, "app-b"},
		{"fromYaml and fromJson", `{{ (fromYaml "a: 1.10").a }} {{ (fromJson "{\"a\": 9007199254740993}").a }}`, nil, "1.10 9007199254740993"},
		{"values are not templates", `{{ .Values.a }}`, []string{`a: "{{ .Values.b }}"`}, "{{ .Values.b }}"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			objects, err := renderFiles(tc.values, inConfigMap(tc.template), helpers)
			if err != nil {
				t.Fatal(err)
			}
			if got := Text(objects[0], "data", "out"); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestFaults(t *testing.T) {
	const secret = "hunter2"
	secretWith := func(body string) File {
		return File{"s.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + body}
	}
	for _, tc := range []struct {
		name, values string
		file         File
		want         string
	}{
		{"missing value", "", inConfigMap(`{{ .Values.a.b }}`), "k8s/app.yaml:6: .Values.a.b has no value"},
		{"null value", "a:", inConfigMap(`{{ .Values.a }}`), ".Values.a has no value"},
		{"missing in a branch", "l: [{}]", inConfigMap(`{{ range .Values.l }}{{ if false }}{{ else }}{{ .x }}{{ end }}{{ end }}`), ".x has no value"},
		{"missing in a define", "", inConfigMap(`{{ define "d" }}{{ .Values.x }}{{ end }}{{ template "d" . }}`), ".Values.x has no value"},
		{"missing and quoted", "", inConfigMap(`{{ .Values.a | quote }}`), ".Values.a has no value"},
		{"missing as quote's argument", "", inConfigMap(`{{ quote $.Values.a.b }}`), "$.Values.a.b has no value"},
		{"missing in printf", "", inConfigMap(`{{ printf "%s" .Values.a }}`), "has no value"},
		{"missing and encoded", "", inConfigMap(`{{ .Values.a | toString | b64enc }}`), "has no value"},
		{"Helm's built-ins", "", inConfigMap(`{{ .Release.Name }}`), ".Release.Name has no value"},
		{"env", "", inConfigMap(`{{ env "HOME" }}`), `k8s/app.yaml:6: this is not a valid Go template: function "env" not defined`},
		{"DNS", "", inConfigMap(`{{ getHostByName "localhost" }}`), "not defined"},
		{"broken YAML", "", File{"a.yaml", "# one\n---\na: 1\nb: c: d\n"}, "a.yaml: once rendered, line 4 is not valid YAML"},
		{"no kind", "", File{"a.yaml", "a: 1"}, "needs an apiVersion and a kind"},
		{"no name", "", File{"a.yaml", "{apiVersion: v1, kind: Pod}"}, "needs a metadata.name"},
		{"number as namespace", "", File{"a.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: 12}}"}, "must be text"},
		{"values that are a list", "- a", inConfigMap(""), "values.yaml:1: a values file must be a map"},
		{"alias of itself", "a: &a [*a]", inConfigMap(""), "nest too deep"},
		{"secret read as an alias in values", "a: *" + secret, inConfigMap(""), "not valid YAML"},
		{"secret read as an alias", "", secretWith("stringData: {a: *" + secret + "}"), "not valid YAML"},
		{"secret read as a key", "", secretWith("stringData: {a: {[" + secret + "]: b}}"), "not valid YAML"},
		{"secret that is not base64", "", secretWith("data: {a: " + secret + "}"), "data.a is not base64"},
		{"secret that is not text", "", secretWith("stringData: {a: [" + secret + "]}"), "stringData.a must be text"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := renderFiles([]string{tc.values}, tc.file)
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v, want %q and no secret", err, tc.want)
			}
		})
	}
}

func TestParseAndSort(t *testing.T) {
	objects, err := Parse("all.yaml", `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {harness.io/direct-apply: true}}}
--- # nothing
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Secret, metadata: {name: db, uid: old}, data: {a: YQ==, b: YQ==}, stringData: {b: text}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: example.com/v1, kind: AllowList, metadata: {name: all, namespace: shop}, id: 9007199254740993}
`)
	if err != nil {
		t.Fatal(err)
	}
	Sort(objects)
	var got []string
	for _, o := range objects {
		got = append(got, Address(o))
	}
	if diff := cmp.Diff([]string{"Namespace/shop", "Secret/db", "shop/AllowList.example.com/all", "Deployment.apps/web"}, got); diff != "" {
		t.Fatal(diff)
	}
	secret := map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "db"}, "data": map[string]any{"a": "YQ==", "b": "dGV4dA=="}}
	if diff := cmp.Diff(secret, objects[1].Object); diff != "" {
		t.Error(diff)
	}
	if id := objects[2].Object["id"]; id != int64(9007199254740993) {
		t.Errorf("id = %v", id)
	}
	if IsManaged(objects[3]) {
		t.Error("a direct-apply workload is managed")
	}
}

func TestCollect(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"k8s/web.yaml":           "\ufeffkind: A\r\n",
		"k8s/sub/_helpers.tpl":   "",
		"k8s/README.md":          "{{",
		"k8s/job.yaml":           "\ufeff" + skipMarker + "\r\nkind: Job",
		"k8s/late-marker.yml":    "\n" + skipMarker,
		"k8s/values.yaml":        "a: 1",
		"k8s/values-prod.yaml":   "a: 2",
		"k8s/values-config.yaml": "apiVersion: v1",
		"k8s/qa.yaml":            "a: 3",
		"extra.txt":              "",
	} {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	paths := []string{"k8s", "extra.txt", "k8s/web.yaml"}
	if diff := cmp.Diff([]string{"k8s/values.yaml"}, DefaultValues(source.Folder(dir), paths)); diff != "" {
		t.Error(diff)
	}
	got, err := Collect(source.Folder(dir), paths, []string{"k8s/qa.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	want := []File{
		{"k8s/job.yaml", skipMarker + "\nkind: Job"}, {"k8s/late-marker.yml", "\n" + skipMarker}, {"k8s/sub/_helpers.tpl", ""},
		{"k8s/values-config.yaml", "apiVersion: v1"}, {"k8s/web.yaml", "kind: A\n"}, {"extra.txt", ""},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	if !got[0].IsSkipped() || got[1].IsSkipped() {
		t.Error("only a marker on the first line skips a file")
	}
}
