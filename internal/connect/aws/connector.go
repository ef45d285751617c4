// Package aws turns an Aws connector into clients that log in, retry and explain their errors alike.
package aws

import (
	"context"
	"regexp"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// ConnectorType is the connector's type in YAML.
const ConnectorType = "Aws"

const (
	byKeys        = "ManualConfig"
	byWebIdentity = "Irsa"
)

// Connector returns the connector type.
func Connector() step.ConnectorType {
	return step.ConnectorType{Type: ConnectorType, Schema: step.SchemaOf(check), Probe: probe}
}

type spec struct {
	Credential awsCredential `json:"credential" required:"true" doc:"How to log in."`

	BackOff              tree.Ignored `json:"awsSdkClientBackOffStrategyOverride,omitzero"`
	DelegateSelectors    tree.Ignored `json:"delegateSelectors,omitzero"`
	ExecuteOnDelegate    tree.Ignored `json:"executeOnDelegate,omitzero"`
	IgnoreTestConnection tree.Ignored `json:"ignoreTestConnection,omitzero"`
	Proxy                tree.Ignored `json:"proxy,omitzero"`
	ConnectorType        tree.Ignored `json:"connectorType,omitzero"`
}

type awsCredential struct {
	Type         string           `json:"type" required:"true" enum:"ManualConfig,InheritFromDelegate,Irsa" unbuilt:"*" doc:"Keys, the machine's own credentials, or its web identity."`
	Spec         awsKeys          `json:"spec,omitzero" doc:"The keys, for ManualConfig."`
	CrossAccount *awsCrossAccount `json:"crossAccountAccess,omitempty" doc:"A role to assume after logging in."`
	Region       string           `json:"region,omitempty" doc:"The region in which berth doctor tries the login."`
}

type awsKeys struct {
	AccessKey         string       `json:"accessKey,omitempty" doc:"The access key's id."`
	AccessKeyRef      string       `json:"accessKeyRef,omitempty" doc:"The secret that holds the access key's id."`
	SecretKeyRef      string       `json:"secretKeyRef,omitempty" doc:"The secret that holds the secret key."`
	SessionTokenRef   string       `json:"sessionTokenRef,omitempty" doc:"The secret that holds the token of temporary keys."`
	DelegateSelectors tree.Ignored `json:"delegateSelectors,omitzero"`
}

type awsCrossAccount struct {
	RoleARN    string `json:"crossAccountRoleArn" required:"true" doc:"The role."`
	ExternalID string `json:"externalId,omitempty" doc:"The external id that its trust policy asks for."`
	Seconds    int    `json:"assumeRoleSessionDuration,omitempty" doc:"How many seconds each session lasts; by default 900."`
}

// Validate asks for both halves of a key.
func (c *awsCredential) Validate(n *tree.Node, faults *diag.List) {
	keys := n.Get("spec")
	if c.Type != byKeys || keys != nil && keys.Unknown {
		return
	}
	if keys.Get("accessKey").IsEmpty() && keys.Get("accessKeyRef").IsEmpty() {
		faults.Errorf(n.Where("spec"), diag.Required, "the login has no accessKey; add it, or accessKeyRef")
	}
	if keys.Get("secretKeyRef").IsEmpty() {
		faults.Errorf(n.Where("spec"), diag.Required, "the login has no secretKeyRef; name the secret that holds the secret key")
	}
}

func check(c step.Checker, s spec) {
	keys := s.Credential.Spec
	c.Secret(c.At("credential", "spec", "accessKeyRef"), keys.AccessKeyRef)
	c.Secret(c.At("credential", "spec", "secretKeyRef"), keys.SecretKeyRef)
	c.Secret(c.At("credential", "spec", "sessionTokenRef"), keys.SessionTokenRef)
}

var regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)

// CheckTarget checks the keys connectorRef and region, which are in the map at the given keys of a spec.
func CheckTarget(c step.Checker, ref, region string, keys ...string) {
	at := func(key string) diag.Pos { return c.At(append(keys[:len(keys):len(keys)], key)...) }
	if ref != "" {
		c.Connector(at("connectorRef"), ref, ConnectorType)
	}
	if region != "" && step.Known(region) && !regionName.MatchString(region) {
		c.Faults().Errorf(at("region"), diag.Invalid, "%v", badRegion(region))
	}
}

func probe(ctx context.Context, env *step.Env, ref string, _ []*tree.Node) (string, error) {
	session, err := Open(ctx, env, ref, "")
	if err != nil {
		return "", err
	}
	account, err := session.Account(ctx)
	return "AWS takes the login, for the account " + account, err
}
