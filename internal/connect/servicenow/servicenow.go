// Package servicenow is the ServiceNow connector, and a client for the Table API.
package servicenow

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
)

// Type is the connector's type.
const Type = "ServiceNow"

type connectorSpec struct {
	URL string `json:"serviceNowUrl" required:"true" doc:"The ServiceNow instance's URL."`
	web.Login
}

// Connector returns the connector type.
func Connector() step.ConnectorType {
	return step.ConnectorType{Type: Type, Probe: probe, Schema: step.SchemaOf(func(c step.Checker, s connectorSpec) { s.Check(c, "serviceNowUrl", s.URL) })}
}

// Client reads from one instance.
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

func explain(body []byte) string {
	var refusal struct {
		Error struct{ Message, Detail string } `json:"error"`
	}
	if json.Unmarshal(body, &refusal) != nil {
		return ""
	}
	return strings.Trim(refusal.Error.Message+": "+refusal.Error.Detail, ": ")
}

// Ticket is a record's fields, by their column names.
type Ticket map[string]Field

// Field is a value as it is stored, which for a time is in UTC, and as the user sees it.
type Field struct {
	Value   Text `json:"value"`
	Display Text `json:"display_value"`
}

// Text is a JSON scalar as text. Null is "".
type Text string

// UnmarshalJSON takes numbers and booleans too, as which some columns come.
func (t *Text) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) != nil {
		*t = Text(data)
	}
	return nil
}

var word = regexp.MustCompile(`^\w[\w.-]*$`)

// CheckName refuses a table's name or a ticket's number that would change the meaning of a query.
func CheckName(name string) error {
	if !word.MatchString(strings.TrimSpace(name)) {
		return fmt.Errorf("%q is no name in ServiceNow; write a ticketType such as change_request, and a ticketNumber such as CHG0030001", name)
	}
	return nil
}

// Ticket reads the record with that number. The table's name may be in capitals, as Harness writes it.
func (c *Client) Ticket(ctx context.Context, table, number string) (Ticket, error) {
	table, number = strings.ToLower(strings.TrimSpace(table)), strings.TrimSpace(number)
	for _, name := range []string{table, number} {
		if err := CheckName(name); err != nil {
			return nil, err
		}
	}
	query := url.Values{"sysparm_query": {"number=" + number}, "sysparm_display_value": {"all"}, "sysparm_limit": {"2"}}
	var found struct {
		Result []Ticket `json:"result"`
	}
	if err := c.service.Call(ctx, http.MethodGet, "api/now/table/"+table+"?"+query.Encode(), nil, &found); err != nil {
		return nil, fmt.Errorf("reading %s: %w", number, err)
	}
	// On a table that has no numbers, ServiceNow drops the query and returns any rows.
	if len(found.Result) == 0 || !strings.EqualFold(string(found.Result[0]["number"].Value), number) {
		return nil, fmt.Errorf("the table %s has no %s; check ticketType and ticketNumber, and that the connector's user may read the ticket", table, number)
	}
	if len(found.Result) > 1 {
		return nil, fmt.Errorf("the table %s has several tickets numbered %s; renumber all but one", table, number)
	}
	return found.Result[0], nil
}
