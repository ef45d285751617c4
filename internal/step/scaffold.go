package step

import "github.com/berth-cd/berth/internal/source"

// A Finder recognises its platform's sources, for a new project to be written around them. It runs nothing.
type Finder func(Survey) []Candidate

// Survey is a folder that has no pipeline yet.
type Survey struct {
	// Files has the ignored files too.
	Files source.Tree
	// Folders has the names of the files in each folder that is not ignored. The top one is ".".
	Folders map[string][]string
}

// Candidate is infrastructure or an application: one of Provisioning and Application is set.
type Candidate struct {
	Path string
	// What is as in "a Helm chart".
	What string
	// Unlikely says that it is taken only if it is asked for.
	Unlikely bool
	// Members are the paths of the units or files that it takes in, where another candidate may have some of them.
	Members []string
	// Notes are told if it is chosen.
	Notes        []string
	Provisioning *Provisioning
	Application  *Application
}

// Provisioning is how a candidate is provisioned.
type Provisioning struct {
	// Inputs are those that it must be given.
	Inputs []Parameter
	// Settings are variables of the pipeline that the Step reads by these names.
	Settings []string
	// Outputs are paths from <+provisioner>. With Open, there may be more.
	Outputs [][]string
	Open    bool
	// Step returns the YAML of a step, less its identifier. The name is for its history, and
	// the variables are the YAML of a Variable for each input.
	Step func(name string, variables []string) string
}

// Parameter is an input of a Provisioning.
type Parameter struct {
	Name   string
	Secret bool
}

// Application is how a candidate is deployed.
type Application struct {
	// Deployment, Infrastructure and Step are types.
	Deployment, Infrastructure, Step string
	// Fields are those of the infrastructure's spec.
	Fields []TargetField
	// Values are the paths of the keys that a values file could set.
	Values [][]string
	// Service returns the YAML of the service's spec, with a further values file unless that is "".
	Service func(valuesFile string) string
}

// TargetField is a key of an infrastructure's spec.
type TargetField struct {
	Key string
	// Outputs are the usual names of an output that fills it. A longer name may end in one.
	Outputs []string
	// Default is its value if no output fills it. With Named, that is the project's name.
	Default string
	Named   bool
	// Otherwise says what happens if it is left out. Only a field that has it may be.
	Otherwise string
}
