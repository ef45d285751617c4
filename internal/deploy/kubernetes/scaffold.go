package kubernetes

import (
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/step"
)

// FindSources is the step.Finder of manifests and overlays.
func FindSources(s step.Survey) (found []step.Candidate) {
	for _, f := range service.FindManifests(s) {
		found = append(found, step.Candidate{Path: f.Path, What: f.What, Unlikely: f.Unlikely, Members: f.Members, Notes: f.Notes, Application: &step.Application{
			Deployment: deploymentType, Step: "K8sRollingDeploy", Service: f.Service, Values: f.Values,
			Infrastructure: infra.Type().Type, Fields: infra.Fields(f.Namespace),
		}})
	}
	return found
}
