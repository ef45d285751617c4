package manifest

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const everyReference = `
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          imagePullSecrets: [{name: conf}]
          initContainers: [{envFrom: [{configMapRef: {name: conf}}, {secretRef: {name: conf}}]}]
          containers: [{name: conf, env: [{valueFrom: {configMapKeyRef: {name: conf}}}, {valueFrom: {secretKeyRef: {name: other}}}]}]
          volumes: [{name: conf, secret: {secretName: conf}}, {projected: {sources: [{configMap: {name: conf}}]}}]
---
{apiVersion: v1, kind: Pod, metadata: {name: afar, namespace: elsewhere}, spec: {volumes: [{configMap: {name: conf}}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}}
---
{apiVersion: v1, kind: Secret, metadata: {name: conf}, stringData: {a: b}}
`

func TestRenameFollowsReferences(t *testing.T) {
	objects, err := Parse("app.yaml", everyReference)
	if err != nil {
		t.Fatal(err)
	}
	Rename(objects, objects[2:3], "7")
	Rename(objects, objects[3:], "blue")
	want, _ := Parse("app.yaml", strings.NewReplacer(
		"elsewhere}, spec: {volumes: [{configMap: {name: conf}", "elsewhere}, spec: {volumes: [{configMap: {name: conf}",
		"configMapRef: {name: conf", "configMapRef: {name: conf-7", "configMapKeyRef: {name: conf", "configMapKeyRef: {name: conf-7",
		"configMap: {name: conf", "configMap: {name: conf-7", "ConfigMap, metadata: {name: conf", "ConfigMap, metadata: {name: conf-7",
		"imagePullSecrets: [{name: conf", "imagePullSecrets: [{name: conf-blue", "secretRef: {name: conf", "secretRef: {name: conf-blue",
		"secretName: conf", "secretName: conf-blue", "Secret, metadata: {name: conf", "Secret, metadata: {name: conf-blue",
	).Replace(everyReference))
	if diff := cmp.Diff(want, objects); diff != "" {
		t.Error(diff)
	}
	if got := Suffixed(strings.Repeat("a", 253), "canary"); len(got) != 253 || !strings.HasSuffix(got, "a-canary") {
		t.Errorf("a long name becomes %s", got)
	}
}

func TestParseRef(t *testing.T) {
	for text, want := range map[string]Ref{
		"Deployment/web": {"", "Deployment", "web"}, "apps/Job/migrate\n": {"apps", "Job", "migrate"},
		"web": {}, "Deployment/": {}, "/Job/a": {}, "a/b/c/d": {}, "Job/a,Job/b": {}, "Job/*": {}, "": {}, "Job/..": {}, "../Job/a": {},
	} {
		if got, err := ParseRef(text); got != want || (err == nil) != (want != Ref{}) {
			t.Errorf("ParseRef(%q) = %v, %v", text, got, err)
		}
	}
}

// checkParsers wants any text to be refused by its file's name, or to give objects that can be shaped and shown.
func checkParsers(t *testing.T, text string) {
	if ref, err := ParseRef(text); err == nil && ref.String() != strings.TrimSpace(text) {
		t.Errorf("%q is read as %s", text, ref)
	}
	patches, _ := ParsePatches(File{"app.yaml", text}, false)
	for _, patch := range patches {
		if !json.Valid(patch) {
			t.Errorf("%q gives the patch %s", text, patch)
		}
	}
	objects, err := Parse("app.yaml", text)
	if err != nil && !strings.HasPrefix(err.Error(), "app.yaml: ") {
		t.Errorf("%q gives the error %v", text, err)
	}
	Rename(objects, objects, "1")
	for _, o := range objects {
		if LabelPods(o, ColorLabel, "blue") == nil && PodLabel(o, ColorLabel) != "blue" {
			t.Errorf("%q takes no label, and does not say so", text)
		}
		if Format(Redacted(o, nil)) == "" || !strings.HasSuffix(o.GetName(), "-1") {
			t.Errorf("%q gives the object %v", text, o)
		}
	}
}

func TestParsersOnDamagedText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"", "[", "{", "}", ": ", "null", "7", "\n", "\n---\n", "*a", "/", "\x00", "\"", "- "}
	for range 2000 {
		at := random.IntN(len(everyReference))
		end := min(at+random.IntN(12), len(everyReference))
		checkParsers(t, everyReference[:at]+pieces[random.IntN(len(pieces))]+everyReference[end:])
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyReference)
	f.Add("apps/Job/migrate")
	f.Fuzz(checkParsers)
}
