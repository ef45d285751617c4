package helm

import "github.com/berth-cd/berth/internal/step"

// Keeper returns what can be done with this package's keys after their runs.
func Keeper() step.Keeper {
	return step.Keeper{Kind: keyKind, KeepsBefore: true}
}
