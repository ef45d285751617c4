package service

import (
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
)

func TestChosenFilesOfAChart(t *testing.T) {
	documents := chart.Split(`---
# Source: web/templates/a.yaml
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
---
# Source: web/templates/jobs/b.yaml
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
---
# Source: web/templates/jobs/c.yaml
{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {helm.sh/hook: test}}}
`)
	for chosen, want := range map[string]string{
		"":                                       "ab",
		"templates/jobs":                         "bc",
		"templates/*.yaml":                       "a",
		"templates/jobs/c.yaml templates/a.yaml": "ac",
		"templates/job":                          `the chart renders nothing from "templates/job"`,
	} {
		objects, err := chartObjects(documents, strings.Fields(chosen))
		got := ""
		for _, o := range objects {
			got += o.GetName()
		}
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ";")
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", chosen, got, want)
		}
	}
}
