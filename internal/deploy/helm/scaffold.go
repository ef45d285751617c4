package helm

import (
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/step"
)

// FindSources is the step.Finder of charts. Helm owns their releases, so that their hooks run.
func FindSources(s step.Survey) (found []step.Candidate) {
	for _, f := range service.FindCharts(s) {
		found = append(found, step.Candidate{Path: f.Path, What: f.What, Application: &step.Application{
			Deployment: deploymentType, Step: "HelmDeploy", Service: f.Service, Values: f.Values,
			Infrastructure: infra.Type().Type, Fields: infra.Fields(""),
		}})
	}
	return found
}
