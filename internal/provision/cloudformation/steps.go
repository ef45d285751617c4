// Package cloudformation is the provisioner for CloudFormation stacks.
package cloudformation

import "github.com/berth-cd/berth/internal/step"

const (
	kind         = "cloudformation"
	subject      = "provisionerIdentifier"
	rollbackType = "RollbackStack"
)

// Steps returns the step types. They have no default timeout, as stopping one does not stop CloudFormation.
func Steps() []step.Definition {
	return []step.Definition{
		step.Type[createSpec]{
			Traits: step.Traits{
				Type: "CreateStack", Summary: "Creates or updates a CloudFormation stack by a change set, and publishes its outputs",
				Subject: subject, Provisioner: true, FirstGen: kind, Undo: rollbackType,
			},
			Check: checkCreate, Run: create, Preview: previewCreate,
		}.Define(),
		step.Type[deleteSpec]{
			Traits: step.Traits{Type: "DeleteStack", Summary: "Deletes a stack, by its name or as a CreateStack left it"},
			Check:  checkDelete, Run: deleteStack, Preview: previewDelete,
		}.Define(),
		step.Type[rollbackSpec]{
			Traits: step.Traits{Type: rollbackType, Summary: "Puts back what this run did with CreateStack", Subject: "configuration." + subject},
			Run:    rollBack,
		}.Define(),
	}
}

// Keeper returns what can be done with stacks after their runs.
func Keeper() step.Keeper {
	return step.Keeper{Kind: kind, Provisions: true, KeepsBefore: true, Drift: drift, Teardown: tearDown}
}
