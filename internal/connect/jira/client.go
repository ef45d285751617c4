// Package jira is the Jira connector, and a client for version 2 of the REST API, which Jira Cloud
// and Jira Data Center both serve.
package jira

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
)

// Type is the connector's type.
const Type = "Jira"

const api = "rest/api/2/"

type connectorSpec struct {
	URL string `json:"jiraUrl" required:"true" doc:"The Jira site's URL."`
	web.Login
}

// Connector returns the connector type.
func Connector() step.ConnectorType {
	return step.ConnectorType{Type: Type, Probe: probe, Schema: step.SchemaOf(func(c step.Checker, s connectorSpec) { s.Check(c, "jiraUrl", s.URL) })}
}

// Client acts on one Jira site.
type Client struct{ service web.Service }

// Open returns the client for a connector.
func Open(ctx context.Context, host step.Host, ref string) (*Client, error) {
	var spec connectorSpec
	if err := web.ReadConnector(ctx, host, ref, Type, &spec); err != nil {
		return nil, err
	}
	c := &Client{web.Service{Name: Type, Explain: explain}}
	return c, c.service.Open(ctx, host, spec.URL, spec.Login)
}

func (c *Client) get(ctx context.Context, path string, out any) error {
	return c.service.Call(ctx, http.MethodGet, api+path, nil, out)
}

func explain(body []byte) string {
	var refusal struct {
		Messages []string          `json:"errorMessages"`
		ByField  map[string]string `json:"errors"`
	}
	if json.Unmarshal(body, &refusal) != nil {
		return ""
	}
	for _, field := range slices.Sorted(maps.Keys(refusal.ByField)) {
		refusal.Messages = append(refusal.Messages, field+": "+refusal.ByField[field])
	}
	return strings.Join(refusal.Messages, " ")
}
