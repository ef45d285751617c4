package scaffold

import (
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

func TestOnlyPlainMatchesAreMapped(t *testing.T) {
	paths := func(list string) (all [][]string) {
		for name := range strings.FieldsSeq(list) {
			all = append(all, strings.Split(name, "."))
		}
		return all
	}
	for _, c := range []struct{ outputs, values, want string }{
		{"db_host db_port", "db.port db.host db.host", "db:|  host: <+provisioner.db_host>|  port: <+provisioner.db_port>|"},
		{"a_x_y b_x_y", "a.x.y b.x.y", `a:|  x:|    "y": <+provisioner.a_x_y>|b:|  x:|    "y": <+provisioner.b_x_y>|`},
		{"net.vpc-id", "aws.vpcId", `aws:|  vpcId: <+provisioner.net["vpc-id"]>|`},
		{"bucket", "backup.bucket", ""},
		{"db_host", "a.dbHost b.dbHost", ""},
		{"a.bucket b.bucket", "bucket", ""},
		{"name tags Image bucket", "name tags image bucket", "bucket: <+provisioner.bucket>|"},
		{"db db_host", "db db.host", ""},
	} {
		d := drafter{provisioning: &step.Provisioning{Outputs: paths(c.outputs)}, application: &step.Application{Values: paths(c.values)}}
		_, text, _ := strings.Cut(valuesText(d.mappings()), "\n")
		if got := strings.NewReplacer("<+json.format(", "", ")>\n", "|", "\n", "|").Replace(text); got != c.want {
			t.Errorf("%s into %s: got %s, want %s", c.outputs, c.values, got, c.want)
		}
	}
}
