// Package helm is the deployment type NativeHelm, in which Helm owns the release.
//
// Helm makes each revision. Berth records beforehand what it is about to do, reads Helm's own records
// to learn what came of it, waits for the workloads, and keeps Helm from deleting what a rollback must not.
package helm

import (
	"maps"
	"slices"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	deploymentType = "NativeHelm"
	// keyKind is that of the history of releases.
	keyKind = "helm"
)

// Steps returns the step types of the Helm target.
func Steps() []step.Definition {
	traits := func(name, summary, undo string) step.Traits {
		return step.Traits{Type: name, Summary: summary, Timeout: step.DefaultTimeout, Deploys: []string{deploymentType}, Undo: undo}
	}
	return []step.Definition{
		step.Type[deploySpec]{
			Traits:  traits("HelmDeploy", "Installs or upgrades the service's chart, and waits until its workloads are steady", "HelmRollback"),
			Check:   func(c step.Checker, s deploySpec) { s.CommandFlags.Check(c.Faults()) },
			Run:     deploy,
			Preview: previewDeploy,
		}.Define(),
		step.Type[rollbackSpec]{
			Traits: traits("HelmRollback", "Returns a release to the revision from before HelmDeploy, or uninstalls one that was new", ""),
			Check:  func(c step.Checker, s rollbackSpec) { s.CommandFlags.Check(c.Faults()) },
			Run:    rollBack,
		}.Define(),
		step.Type[deleteSpec]{
			Traits:  traits("HelmDelete", "Uninstalls a release", ""),
			Check:   checkDelete,
			Run:     uninstall,
			Preview: previewDelete,
		}.Define(),
	}
}

// Deployment returns the deployment type NativeHelm.
func Deployment() step.Deployment {
	return step.Deployment{Type: deploymentType, FileNames: []string{service.NumberRoot}, Schema: step.SchemaOf(service.CheckNative)}
}

// common holds the keys of all three steps.
type common struct {
	step.Common
	Variables map[string]string `json:"environmentVariables,omitempty" doc:"Further environment variables for Helm, by name."`
}

// Validate refuses variables that would lead Helm elsewhere.
func (c *common) Validate(n *tree.Node, faults *diag.List) {
	for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
		if chart.IsReserved(name) {
			faults.Errorf(n.Where("environmentVariables", name), diag.Invalid, "Berth itself tells Helm its target and its folders; remove %s", name)
		}
	}
}

// releaseKeys are those of the steps that make a revision.
type releaseKeys struct {
	common
	SkipSteadyStateCheck bool         `json:"skipSteadyStateCheck,omitempty" doc:"Does not wait for the workloads."`
	RunChartTests        bool         `json:"runChartTests,omitempty" doc:"Runs helm test afterwards, and fails if that does."`
	CommandFlags         chart.Flags  `json:"commandFlags,omitempty" doc:"Take the place of the chart's flags for the same command."`
	SkipDryRun           tree.Ignored `json:"skipDryRun,omitzero"`
}
