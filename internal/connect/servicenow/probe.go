package servicenow

import (
	"context"
	"net/http"
	"strings"

	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// probe reads one id from a table that a step names, since the user may be allowed no other.
func probe(ctx context.Context, env *step.Env, ref string, steps []*tree.Node) (string, error) {
	c, err := Open(ctx, env, ref)
	if err != nil {
		return "", err
	}
	for _, s := range steps {
		if table := strings.ToLower(strings.TrimSpace(s.Get("ticketType").String())); CheckName(table) == nil {
			return "can read the table " + table, c.service.Call(ctx, http.MethodGet, "api/now/table/"+table+"?sysparm_limit=1&sysparm_fields=sys_id", nil, new(struct{}))
		}
	}
	return "", step.Later("only a run can tell which table it is for")
}
