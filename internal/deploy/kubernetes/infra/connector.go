package infra

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	connectorType = "K8sCluster"
	manualConfig  = "ManualConfig"

	byPassword    = "UsernamePassword"
	byToken       = "ServiceAccount"
	byCertificate = "ClientKeyCert"
	byOpenID      = "OpenIdConnect"
)

// Connector returns the connector type K8sCluster.
func Connector() step.ConnectorType {
	return step.ConnectorType{Type: connectorType, Schema: step.SchemaOf(checkConnector), Probe: probeConnector}
}

type connectorSpec struct {
	Credential           credential   `json:"credential" required:"true" doc:"How to log in to the cluster."`
	DelegateSelectors    tree.Ignored `json:"delegateSelectors,omitzero"`
	ExecuteOnDelegate    tree.Ignored `json:"executeOnDelegate,omitzero"`
	IgnoreTestConnection tree.Ignored `json:"ignoreTestConnection,omitzero"`
	ConnectorType        tree.Ignored `json:"connectorType,omitzero"`
}

type credential struct {
	Type string `json:"type" required:"true" enum:"InheritFromDelegate,ManualConfig" unbuilt:"*" doc:"InheritFromDelegate uses the machine's own kubeconfig, and ManualConfig takes a spec."`
	Spec struct {
		MasterURL         string       `json:"masterUrl,omitempty" doc:"The API server's URL."`
		Auth              *auth        `json:"auth,omitempty" doc:"The login."`
		DelegateSelectors tree.Ignored `json:"delegateSelectors,omitzero"`
	} `json:"spec" doc:"The cluster and the login, for ManualConfig."`
}

type auth struct {
	Type string `json:"type" required:"true" enum:"UsernamePassword,ServiceAccount,ClientKeyCert,OpenIdConnect" unbuilt:"*" doc:"The kind of login."`
	Spec login  `json:"spec" required:"true" doc:"The keys of that kind."`
}

type login struct {
	CACertRef string `json:"caCertRef,omitempty" doc:"The secret that holds the cluster's certificate authority; without one, the machine's are trusted."`

	Username    string `json:"username,omitempty" doc:"UsernamePassword: the user's name."`
	UsernameRef string `json:"usernameRef,omitempty" doc:"UsernamePassword: the secret that holds the user's name."`
	PasswordRef string `json:"passwordRef,omitempty" doc:"UsernamePassword: the secret that holds the password."`

	TokenRef string `json:"serviceAccountTokenRef,omitempty" doc:"ServiceAccount: the secret that holds the token."`

	CertRef       string       `json:"clientCertRef,omitempty" doc:"ClientKeyCert: the secret that holds the certificate."`
	KeyRef        string       `json:"clientKeyRef,omitempty" doc:"ClientKeyCert: the secret that holds the private key."`
	PassphraseRef string       `json:"clientKeyPassphraseRef,omitempty" doc:"ClientKeyCert: the secret that holds the key's passphrase, if it is encrypted."`
	KeyAlgorithm  tree.Ignored `json:"clientKeyAlgo,omitzero"`

	IssuerURL       string `json:"oidcIssuerUrl,omitempty" doc:"OpenIdConnect: the issuer's URL."`
	OIDCUsername    string `json:"oidcUsername,omitempty" doc:"OpenIdConnect: the user's name."`
	OIDCUsernameRef string `json:"oidcUsernameRef,omitempty" doc:"OpenIdConnect: the secret that holds the user's name."`
	OIDCPasswordRef string `json:"oidcPasswordRef,omitempty" doc:"OpenIdConnect: the secret that holds the password."`
	ClientIDRef     string `json:"oidcClientIdRef,omitempty" doc:"OpenIdConnect: the secret that holds the client's id."`
	ClientSecretRef string `json:"oidcSecretRef,omitempty" doc:"OpenIdConnect: the secret that holds the client's secret, if it has one."`
	Scopes          string `json:"oidcScopes,omitempty" doc:"OpenIdConnect: scopes to ask for besides openid, separated by spaces."`
}

// loginKeys are the keys of each kind of login. Of a required name, its Ref may be given instead.
var loginKeys = map[string]struct{ required, optional []string }{
	byPassword:    {[]string{"username", "passwordRef"}, []string{"usernameRef"}},
	byToken:       {[]string{"serviceAccountTokenRef"}, nil},
	byCertificate: {[]string{"clientCertRef", "clientKeyRef"}, []string{"clientKeyPassphraseRef"}},
	byOpenID:      {[]string{"oidcIssuerUrl", "oidcUsername", "oidcPasswordRef", "oidcClientIdRef"}, []string{"oidcUsernameRef", "oidcSecretRef"}},
}

// Validate requires the cluster and the login of a ManualConfig.
func (c *credential) Validate(n *tree.Node, faults *diag.List) {
	if spec := n.Get("spec"); c.Type != manualConfig || spec != nil && spec.Unknown {
		return
	}
	for _, key := range []string{"masterUrl", "auth"} {
		if n.Get("spec", key).IsEmpty() {
			faults.Errorf(n.Where("spec", key), diag.Required, "a ManualConfig credential has no spec.%s; add it", key)
		}
	}
}

// Validate requires the keys that the kind of login calls for.
func (a *auth) Validate(n *tree.Node, faults *diag.List) {
	spec := n.Get("spec")
	for _, key := range loginKeys[a.Type].required {
		if !spec.Unknown && spec.Get(key).IsEmpty() && spec.Get(key+"Ref").IsEmpty() {
			faults.Errorf(spec.Where(key), diag.Required, "the %s login has no %s; add it", a.Type, key)
		}
	}
}

func checkConnector(c step.Checker, s connectorSpec) {
	manual := s.Credential.Spec
	if s.Credential.Type != manualConfig {
		checkMachine(c)
		return
	}
	checkURL := func(address string, keys ...string) {
		if _, err := secureURL(keys[len(keys)-1], address); err != nil && address != "" && step.Known(address) {
			c.Faults().Errorf(c.At(keys...), diag.Invalid, "%v", err)
		}
	}
	checkURL(manual.MasterURL, "credential", "spec", "masterUrl")
	if manual.Auth == nil {
		return
	}
	if manual.Auth.Type == byOpenID {
		checkURL(manual.Auth.Spec.IssuerURL, "credential", "spec", "auth", "spec", "oidcIssuerUrl")
	}
	keys := loginKeys[manual.Auth.Type]
	for _, list := range [][]string{keys.required, keys.optional, {"caCertRef"}} {
		for _, key := range list {
			if path := []string{"credential", "spec", "auth", "spec", key}; strings.HasSuffix(key, "Ref") {
				c.Secret(c.At(path...), c.Written(path...))
			}
		}
	}
}

// secureURL reads an address to which credentials are sent. Its errors do not quote it, as it may hold some.
func secureURL(key, text string) (string, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Hostname() == "" || address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return "", errors.New(key + " is malformed; write it as https://HOST:PORT, with a path if need be, and no login or query")
	case address.Scheme != "https":
		return "", errors.New(key + " must start with https://, as the login would otherwise be sent in clear")
	}
	return strings.TrimRight(address.String(), "/"), nil
}

// checkMachine only warns, because an earlier step may write the file.
func checkMachine(c step.Checker) {
	paths := os.Getenv("KUBECONFIG")
	for _, path := range filepath.SplitList(paths) {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
	if paths != "" {
		c.Faults().Warnf(c.At(), diag.File, "KUBECONFIG is %q, which names no existing file; unless an earlier step writes it, correct KUBECONFIG or give the infrastructure a kubeconfig", paths)
	}
}
