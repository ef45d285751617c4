package harness

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

const list = `
version: v1
releases:
- {number: 9, status: Failed, resources: [{kind: ConfigMap, name: conf-9, namespace: apps, versioned: true}]}
- {number: 8, status: Succeeded, managedWorkload: null}
`

func pack(text string) string {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// store returns a ConfigMap or a Secret with pairs of keys and values.
func store(kind string, pairs ...string) *manifest.Object {
	o, data := manifest.Named("v1", kind, "apps", "web"), map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		if data[pairs[i]] = pairs[i+1]; kind == manifest.Secret {
			data[pairs[i]] = encode(pairs[i+1])
		}
	}
	o.Object["data"] = data
	o.SetLabels(map[string]string{"release-number": "9"})
	return o
}

func TestEveryFormOfHistory(t *testing.T) {
	const compressed = "isReleaseHistoryCompressed"
	for name, o := range map[string]*manifest.Object{
		"ConfigMap":         store(manifest.ConfigMap, listKey, list),
		"Secret":            store(manifest.Secret, listKey, list),
		"packed ConfigMap":  store(manifest.ConfigMap, listKey, encode(pack(list)), compressed, "true"),
		"packed Secret":     store(manifest.Secret, listKey, encode(pack(list)), compressed, "true"),
		"raw packed Secret": store(manifest.Secret, listKey, pack(list), compressed, "true"),
		"declarative":       store(manifest.Secret, manifestsKey, pack("{apiVersion: v1, kind: ConfigMap, metadata: {name: conf-9, namespace: apps}}")),
	} {
		h := historyIn([]*manifest.Object{o})
		if got := fmt.Sprint(h.Number, h.Objects, h.Faults); got != "9 [apps/ConfigMap/conf-9] []" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// checkHistory wants any content to give a number that a release can go on from, and an error that quotes none of it.
func checkHistory(t *testing.T, text string) {
	for _, o := range []*manifest.Object{store(manifest.ConfigMap, listKey, text), store(manifest.Secret, manifestsKey, pack(text)), store(manifest.Secret, manifestsKey, text)} {
		h := historyIn([]*manifest.Object{o})
		if h.Number < 0 || h.Number+1 < 0 {
			t.Errorf("%q gives the number %d", text, h.Number)
		}
		for _, fault := range h.Faults {
			if !strings.HasSuffix(fault.Error(), "web holds a history of Harness that cannot be read") {
				t.Errorf("%q gives the error %v", text, fault)
			}
		}
	}
}

func TestDamagedHistory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		text := []byte(list[:random.IntN(len(list))+1])
		text[random.IntN(len(text))] = byte(random.IntN(256))
		checkHistory(t, string(text))
	}
	if h := historyIn([]*manifest.Object{store(manifest.ConfigMap, listKey, "releases: {")}); len(h.Faults) != 1 {
		t.Errorf("faults = %v", h.Faults)
	}
}

func FuzzHistory(f *testing.F) {
	f.Add(list)
	f.Add("releases: [{number: 9223372036854775807}]")
	f.Fuzz(checkHistory)
}
