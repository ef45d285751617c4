package testbed

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const kubeconfigTemplate = `apiVersion: v1
kind: Config
current-context: testbed
contexts:
  - name: testbed
    context: {cluster: testbed, user: admin}
clusters:
  - name: testbed
    cluster: {server: %q, certificate-authority-data: %q}
users:
  - name: admin
    user: {token: %q}
`

func startCluster(s *site) (*Cluster, error) {
	etcdURL, err := startEtcd(s)
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	config, err := writeCredentials(s.dir, port)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Kubeconfig: filepath.Join(s.dir, "kubeconfig"), Config: config}
	if c.authority, err = tls.LoadX509KeyPair(filepath.Join(s.dir, "serving.crt"), filepath.Join(s.dir, "serving.key")); err != nil {
		return nil, err
	}
	c.Issuer = startIssuer(s, c.authority)
	if err := startAPIServer(s, config, port, etcdURL, c.Issuer); err != nil {
		return nil, err
	}

	if c.client, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if err := startKubelet(s, c.client); err != nil {
		return nil, err
	}
	if err := component("kube-scheduler").start(s); err != nil {
		return nil, err
	}
	c.controllers = component("kube-controller-manager",
		// The node sends no heartbeats, and would be declared lost.
		"--controllers=*,-node-lifecycle-controller",
		"--root-ca-file=serving.crt",
		"--service-account-private-key-file=accounts.key",
		// By default it creates a folder under /usr.
		"--flex-volume-plugin-dir=volume-plugins",
	)
	if err := c.controllers.start(s); err != nil {
		return nil, err
	}
	return c, c.awaitServiceAccount("default")
}

func startEtcd(s *site) (clientURL string, err error) {
	clientPort, err := freePort()
	if err != nil {
		return "", err
	}
	peerPort, err := freePort()
	if err != nil {
		return "", err
	}
	clientURL = fmt.Sprintf("http://%s:%d", loopback, clientPort)
	peerURL := fmt.Sprintf("http://%s:%d", loopback, peerPort)
	etcd := &daemon{path: toolPath("etcd"), args: []string{
		"--data-dir=etcd",
		"--unsafe-no-fsync",
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
	}}
	if err := etcd.start(s); err != nil {
		return "", err
	}
	client := &http.Client{Transport: &http.Transport{DialContext: dialLoopback, DisableKeepAlives: true}}
	return clientURL, etcd.await(answersOK(client, clientURL+"/health"))
}

// writeCredentials writes the files that the components' flags name, and
// returns the administrator's client configuration.
func writeCredentials(dir string, port int) (*rest.Config, error) {
	cert, key, err := selfSigned()
	if err != nil {
		return nil, err
	}
	_, accountsKey, err := selfSigned()
	if err != nil {
		return nil, err
	}
	host, token := fmt.Sprintf("https://%s:%d", loopback, port), rand.Text()
	for name, content := range map[string][]byte{
		"serving.crt":  cert,
		"serving.key":  key,
		"accounts.key": accountsKey,
		"tokens.csv":   []byte(token + ",admin,admin,system:masters\n"),
		"kubeconfig":   fmt.Appendf(nil, kubeconfigTemplate, host, base64.StdEncoding.EncodeToString(cert), token),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	return &rest.Config{
		Host:            host,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: cert},
		Dial:            dialLoopback,
		// A proxy on loopback would carry requests past the dialer.
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
		QPS:   -1, // no client-side throttling
	}, nil
}

func startAPIServer(s *site, config *rest.Config, port int, etcdURL, issuerURL string) error {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	server := &daemon{path: toolPath("kube-apiserver"), args: []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + loopback,
		"--secure-port=" + strconv.Itoa(port),
		"--advertise-address=" + loopback,
		// Endpoints may not hold a loopback address.
		"--endpoint-reconciler-type=none",
		"--tls-cert-file=serving.crt",
		"--tls-private-key-file=serving.key",
		"--token-auth-file=tokens.csv",
		"--client-ca-file=serving.crt",
		"--oidc-issuer-url=" + issuerURL,
		"--oidc-ca-file=serving.crt",
		"--oidc-client-id=" + IssuerClient,
		"--oidc-signing-algs=ES256",
		"--oidc-username-prefix=-",
		"--authorization-mode=RBAC",
		"--service-account-issuer=" + config.Host,
		"--service-account-key-file=accounts.key",
		"--service-account-signing-key-file=accounts.key",
		// Reserved for documentation, so a Service's address is nobody's.
		"--service-cluster-ip-range=192.0.2.0/24",
		"--kubelet-preferred-address-types=InternalIP",
		// Only the node lifecycle controller would lift a new node's taint.
		"--disable-admission-plugins=TaintNodesByCondition",
	}}
	if err := server.start(s); err != nil {
		return err
	}
	return server.await(answersOK(client, config.Host+"/readyz"))
}

// component describes a client of the API server that listens on no port.
func component(name string, args ...string) *daemon {
	return &daemon{path: toolPath(name), args: append(args,
		"--kubeconfig=kubeconfig",
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=400",
		"--kube-api-burst=800",
	)}
}

func answersOK(client *http.Client, address string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", address, response.Status)
		}
		return nil
	}
}
