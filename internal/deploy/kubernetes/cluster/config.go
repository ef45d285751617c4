package cluster

import (
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
)

// client-go must stay off the process's standard error, which is not masked. klog's logger can be
// set safely only before any goroutine logs.
func init() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) }

// MachineConfig returns the current context of the machine's kubeconfig, or else the pod's own account.
func MachineConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil // they write to the user's home folder
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("this machine has no kubeconfig with a current context; set KUBECONFIG, or give the infrastructure a kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("reading this machine's kubeconfig: %w", err)
	}
	return config, nil
}

// ParseConfig returns the current context, or the only one, of a kubeconfig's text.
// It never falls back on the machine's.
func ParseConfig(text string) (*rest.Config, error) {
	file, err := clientcmd.Load([]byte(text))
	if err != nil {
		// The parser's message may quote credentials.
		return nil, errors.New("the infrastructure's kubeconfig cannot be read; it must be the text of a kubeconfig, not a path or base64")
	}
	if file.CurrentContext == "" && len(file.Contexts) == 1 {
		for name := range file.Contexts {
			file.CurrentContext = name
		}
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("the infrastructure's kubeconfig names no cluster; set its current-context")
	}
	if err != nil {
		return nil, fmt.Errorf("the infrastructure's kubeconfig: %w", err)
	}
	return config, nil
}

// WriteConfig writes a configuration as a kubeconfig with one context, which only its owner can read.
func WriteConfig(config *rest.Config, namespace, path string) error {
	const name = "berth"
	file := api.NewConfig()
	file.CurrentContext = name
	file.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name, Namespace: namespace}
	file.Clusters[name] = &api.Cluster{
		Server: config.Host, TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure,
		CertificateAuthority: config.CAFile, CertificateAuthorityData: config.CAData,
	}
	file.AuthInfos[name] = &api.AuthInfo{
		ClientCertificate: config.CertFile, ClientCertificateData: config.CertData, ClientKey: config.KeyFile, ClientKeyData: config.KeyData,
		Token: config.BearerToken, TokenFile: config.BearerTokenFile, Username: config.Username, Password: config.Password,
		Exec: config.ExecProvider, AuthProvider: config.AuthProvider,
		Impersonate: config.Impersonate.UserName, ImpersonateUID: config.Impersonate.UID,
		ImpersonateGroups: config.Impersonate.Groups, ImpersonateUserExtra: config.Impersonate.Extra,
	}
	if server, _, err := rest.DefaultServerUrlFor(config); err == nil && config.Proxy != nil {
		if proxy, _ := config.Proxy(&http.Request{URL: server}); proxy != nil {
			file.Clusters[name].ProxyURL = proxy.String()
		}
	}
	return clientcmd.WriteToFile(*file, path)
}

// Credentials returns what must not be shown of a configuration.
func Credentials(config *rest.Config) []string {
	values := []string{config.BearerToken, config.Password, string(config.KeyData)}
	if config.Password != "" {
		values = append(values, base64.StdEncoding.EncodeToString([]byte(config.Username+":"+config.Password)))
	}
	if config.AuthProvider != nil {
		for name, value := range config.AuthProvider.Config {
			if namesCredential(name) {
				values = append(values, value)
			}
		}
	}
	if config.ExecProvider != nil {
		for _, variable := range config.ExecProvider.Env {
			if namesCredential(variable.Name) {
				values = append(values, variable.Value)
			}
		}
	}
	return values
}

// namesCredential spares a plugin's other settings, such as a region, whose masking would hide ordinary text.
func namesCredential(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"token", "secret", "password", "key"}, func(word string) bool { return strings.HasSuffix(name, word) })
}
