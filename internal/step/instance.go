package step

import (
	"time"

	"github.com/berth-cd/berth/internal/expr"
)

// Instance is one of the hosts that a stage deploys to, which <+stage.output.hosts> lists by name.
type Instance struct {
	Name       string            `json:"name"`
	PrivateIP  string            `json:"privateIp,omitempty"`
	PublicIP   string            `json:"publicIp,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	// Provisioned is when the run's last provisioner ended, if it has had one. Only Host.Instance sets it.
	Provisioned time.Time `json:"provisioned,omitzero"`
}

// The outputs that list a stage's hosts: their names in order, and each Instance by its name.
const (
	HostsOutput     = "hosts"
	InstancesOutput = "instances"
)

// PublishHosts adds a list of hosts to outputs. Of several with one name, the first counts.
func PublishHosts(outputs map[string]any, instances []Instance) (names []string) {
	names, byName := []string{}, map[string]Instance{}
	for _, instance := range instances {
		if _, listed := byName[instance.Name]; !listed {
			names, byName[instance.Name] = append(names, instance.Name), instance
		}
	}
	outputs[HostsOutput], outputs[InstancesOutput] = names, byName
	return names
}

// ConfigFile is one file of a service's configFiles. Releases record it as JSON.
type ConfigFile struct {
	// Path is where the file is in its store. For one that is in none, it is the secret's or its own identifier.
	Path string `json:"path"`
	// Raw is the content of a file that has no expressions. Otherwise that is Text, with secrets as references.
	Raw  []byte    `json:"raw,omitempty"`
	Text expr.Text `json:"text,omitempty"`
	// Hidden are the sensitive values in Text that are no secret's, such as outputs.
	Hidden []string `json:"hidden,omitempty"`
	// PerHost says that the content depends on the host that it was rendered for.
	PerHost bool `json:"perHost,omitempty"`
}
