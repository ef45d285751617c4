package overlay

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
	"github.com/berth-cd/berth/internal/source"
)

const conf = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\n"

// build builds app/qa, in a store beside which there is a file outside.yaml.
func build(t *testing.T, kustomization string, patches ...string) ([]*manifest.Object, error) {
	dir := t.TempDir()
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"outside.yaml":                      conf,
		"store/app/base/kustomization.yaml": "resources: [conf.yaml]",
		"store/app/base/conf.yaml":          "\ufeff" + strings.ReplaceAll(conf+"data: {a: base, b: base, c: base}\n", "\n", "\r\n"),
		"store/app/qa/own.yaml":             conf + "data: {a: own, b: own}",
		"store/app/qa/kustomization.yaml":   kustomization,
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	var added []manifest.File
	for _, text := range patches {
		added = append(added, manifest.File{Name: "patch.yaml", Text: text})
	}
	return Build(source.Folder(filepath.Join(dir, "store")), "app/qa", added)
}

func TestPatchesComeAfterTheOverlaysOwn(t *testing.T) {
	for _, own := range []string{"patches: [{path: own.yaml}]", "patchesStrategicMerge: [own.yaml]"} {
		objects, err := build(t, "\ufeffresources: [../base]\r\n"+own, conf+"data: {a: first}", "# nothing\n", "---\n"+conf+"data: {a: last}")
		if err != nil {
			t.Fatal(err)
		}
		if got := manifest.Format(objects[0]); !strings.Contains(got, "a: last\n  b: own\n  c: base") {
			t.Errorf("with %s:\n%s", own, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for kustomization, want := range map[string]string{
		"resources: [../../../outside.yaml]":                  "outside.yaml",
		"resources: ['git::https://127.0.0.1:1/base.git']":    "is remote",
		"patches: [{path: 'http://127.0.0.1:1/patch.yaml'}]":  "is remote",
		"helmCharts: [{name: web}]":                           "make the chart a HelmChart manifest",
		"resouces: [../base]":                                 "app/qa/kustomization.yaml:1",
		"{resources: [../base], transformers: [plugin.yaml]}": "plugin.yaml",
	} {
		if _, err := build(t, kustomization); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", kustomization, err, want)
		}
	}
}

func TestAFaultyPatchIsNamedAndNotQuoted(t *testing.T) {
	for patch, want := range map[string]string{
		conf + "data: {a: hunter2": "patch.yaml: once rendered, line 4",
		"a: hunter2":               "patch.yaml: ",
		strings.Replace(conf, "conf", "absent", 1) + "data: {a: hunter2}": "absent",
	} {
		if _, err := build(t, "resources: [../base]", patch); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", patch, err)
		}
	}
}
