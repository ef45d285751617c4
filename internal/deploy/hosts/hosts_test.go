package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

func TestHostFilter(t *testing.T) {
	fleet := []step.Instance{
		{Name: "a", Properties: map[string]string{"zone": "1", "role": "web"}},
		{Name: "b", Properties: map[string]string{"zone": "2", "role": "web"}},
		{Name: "c", Properties: map[string]string{"zone": "2", "role": "db"}},
		{Name: "d"},
	}
	for written, want := range map[string]string{
		`{type: All, spec: {}}`:                                                           "abcd",
		`{type: HostNames, spec: {value: [a, d, x]}}`:                                     "ad",
		`{type: HostNames, spec: {value: "b, c\nd"}}`:                                     "bcd",
		`{type: HostNames, spec: {value: '["b"]'}}`:                                       "b",
		`{type: HostAttributes, spec: {value: {zone: 1, role: db}}}`:                      "ac",
		`{type: HostAttributes, spec: {value: {zone: 2, role: web}, matchCriteria: ALL}}`: "b",
		`{type: HostAttributes, spec: {value: {role: "db, cache"}}}`:                      "c",
		`{type: HostAttributes, spec: {value: {role: [db, web]}}}`:                        "abc",
		`{type: HostAttributes, spec: {value: "zone:1, role:db"}}`:                        "ac",
		`{type: HostAttributes, spec: {value: {zone: ""}}}`:                               "",
		`{type: HostAttributes, spec: {value: {}}}`:                                       "refused",
		`{type: HostNames}`: "refused",
	} {
		var filter hostFilter
		var faults diag.List
		tree.Decode(tree.Parse("filter.yaml", []byte(written))[0].Root, "hostFilter", &filter, &faults)
		got := ""
		for _, host := range fleet {
			if filter.admits(host) {
				got += host.Name
			}
		}
		if faults.HasErrors() {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s keeps %q, want %q", written, got, want)
		}
	}
}

func TestTailFollowsAFileThatIsReplaced(t *testing.T) {
	follower := tail{Path: filepath.Join(t.TempDir(), "log")}
	long := strings.Repeat("x", 2*markSize)
	for _, c := range []struct {
		content, want string
		anew          bool
	}{
		{"one\n", "one\n", false},
		{"one\n", "", false},
		{"one\n" + long, long, false},
		{"short\n", "", true},
		{"short\n", "short\n", false},
		{"other and longer\n", "", true},
		{"other and longer\n", "other and longer\n", false},
	} {
		if err := os.WriteFile(follower.Path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if fresh, anew, err := follower.next(t.Context(), local{}); err != nil || string(fresh) != c.want || anew != c.anew {
			t.Fatalf("with %q: got %q, %v, %v; want %q, %v", c.content, fresh, anew, err, c.want, c.anew)
		}
	}
}

func TestConfigFilesMayNotShareAName(t *testing.T) {
	files := []step.ConfigFile{{Path: "a/app.conf"}, {Path: "b/app.conf"}}
	var u commandUnit
	if _, err := u.placeConfig(files); err == nil || !strings.Contains(err.Error(), "preserveDirectoryStructure") {
		t.Errorf("got %v", err)
	}
	u.Spec.PreserveStructure = true
	if names, err := u.placeConfig(files); err != nil || strings.Join(names, " ") != "a/app.conf b/app.conf" {
		t.Errorf("got %v, %v", names, err)
	}
}
