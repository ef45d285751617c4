package cloudformation

import (
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	inline    = "Inline"
	remote    = "Remote"
	inherited = "Inherited"
)

// stackPlace says which stack is meant, and how to reach it.
type stackPlace struct {
	ConnectorRef string `json:"connectorRef,omitempty" doc:"An Aws connector; by default the machine's own credentials are used."`
	Region       string `json:"region" doc:"The stack's region."`
	StackName    string `json:"stackName" doc:"The stack's name."`
	RoleARN      string `json:"roleArn,omitempty" doc:"The service role with which CloudFormation acts."`
}

type createSpec struct {
	step.Common
	ProvisionerIdentifier string             `json:"provisionerIdentifier" doc:"What RollbackStack and DeleteStack know this step by; by default the stack's name."`
	Configuration         stackConfiguration `json:"configuration" required:"true" doc:"The stack."`
	Protect               []string           `json:"protect" doc:"Logical ids that are deleted or replaced only with a person's consent; * stands for any text."`
	OnDataLoss            string             `json:"onDataLoss" enum:"ask,allow" doc:"Whether a rollback asks before it deletes or replaces what holds data; by default it does."`
	Policies              []string           `json:"policies" doc:"Rego files or folders of the project, which judge each change set before it is executed."`
	Metadata              tree.Ignored       `json:"metadata"`
}

func (s createSpec) guard() ledger.Guard {
	return ledger.Guard{Protect: s.Protect, AllowDataLoss: s.OnDataLoss == "allow"}
}

type stackConfiguration struct {
	stackPlace
	TemplateFile        stackTemplate     `json:"templateFile" required:"true" doc:"The template."`
	TemplateBucket      string            `json:"templateBucket" doc:"A bucket in the stack's region, through which a template of over 51,200 bytes is passed."`
	Parameters          []stackParameters `json:"parameters" doc:"Files with a list of ParameterKey and ParameterValue, of which the later win."`
	ParameterOverrides  []step.Variable   `json:"parameterOverrides" doc:"Parameters that beat the files."`
	Capabilities        []string          `json:"capabilities" doc:"The capabilities that are acknowledged, such as CAPABILITY_IAM."`
	Tags                *stackTags        `json:"tags" doc:"All of the stack's tags; if left out, it keeps those it has."`
	SkipOnStackStatuses []string          `json:"skipOnStackStatuses" doc:"Final statuses with which a failed update counts as a success."`
}

// Validate asks for the stack's name and region.
func (*stackConfiguration) Validate(n *tree.Node, faults *diag.List) {
	need(n, faults, "region", "stackName")
}

type stackTemplate struct {
	Type string `json:"type" required:"true" enum:"Inline,Remote,S3URL" doc:"Where the template is."`
	Spec struct {
		TemplateBody expr.Text     `json:"templateBody" doc:"The text of an Inline one."`
		Store        *source.Store `json:"store" doc:"The file of a Remote one."`
		TemplateURL  string        `json:"templateUrl" doc:"The address of one in S3."`
	} `json:"spec" required:"true" doc:"The template."`
}

// Validate asks for the key that goes with the type.
func (t *stackTemplate) Validate(n *tree.Node, faults *diag.List) {
	if key, known := map[string]string{inline: "templateBody", remote: "store", "S3URL": "templateUrl"}[t.Type]; known {
		need(n.Get("spec"), faults, key)
	}
}

type stackParameters struct {
	Identifier string       `json:"identifier" doc:"A name for the files."`
	Store      source.Store `json:"store" required:"true" doc:"The files."`
}

type stackTags struct {
	Type string `json:"type" required:"true" enum:"Inline,Remote" doc:"Where the tags are."`
	Spec struct {
		Content expr.Text     `json:"content" doc:"A JSON list of key and value."`
		Store   *source.Store `json:"store" doc:"Files with such a list."`
	} `json:"spec" required:"true" doc:"The tags."`
}

// Validate asks for the files of Remote tags.
func (t *stackTags) Validate(n *tree.Node, faults *diag.List) {
	if t.Type == remote {
		need(n.Get("spec"), faults, "store")
	}
}

type deleteSpec struct {
	step.Common
	Configuration stackDeletion `json:"configuration" required:"true" doc:"The stack."`
	Metadata      tree.Ignored  `json:"metadata"`
}

type stackDeletion struct {
	Type string `json:"type" required:"true" enum:"Inline,Inherited" doc:"Whether the stack is named here, or is that of a CreateStack in any pipeline of the project."`
	Spec struct {
		stackPlace
		ProvisionerIdentifier string `json:"provisionerIdentifier" doc:"That of the CreateStack to inherit from."`
	} `json:"spec" required:"true" doc:"Which stack."`
}

// Validate asks for the keys that go with the type.
func (d *stackDeletion) Validate(n *tree.Node, faults *diag.List) {
	switch d.Type {
	case inline:
		need(n.Get("spec"), faults, "region", "stackName")
	case inherited:
		need(n.Get("spec"), faults, subject)
	}
}

type rollbackSpec struct {
	step.Common
	Configuration struct {
		ProvisionerIdentifier string `json:"provisionerIdentifier" doc:"That of the CreateStack to undo; by default all are."`
	} `json:"configuration" doc:"Which stack."`
	Metadata tree.Ignored `json:"metadata"`
}

func need(n *tree.Node, faults *diag.List, keys ...string) {
	for _, key := range keys {
		if n != nil && !n.Unknown && n.Get(key).IsEmpty() {
			faults.Errorf(n.Where(key), diag.Required, "the step has no %s; add it", key)
		}
	}
}
