package git

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
)

// recorder is a Checker that notes the secrets it is asked about.
type recorder struct {
	step.Checker
	faults diag.List
	notes  []string
}

func (r *recorder) At(...string) diag.Pos         { return diag.Pos{} }
func (r *recorder) Faults() *diag.List            { return &r.faults }
func (r *recorder) Secret(_ diag.Pos, ref string) { r.notes = append(r.notes, ref) }
func (r *recorder) Credential(_ diag.Pos, ref string, types ...string) {
	typ := types[0]
	r.notes = append(r.notes, typ+":"+ref)
}

func TestChecks(t *testing.T) {
	const web, shell = "url: https://git.invalid/a\n", "url: git@git.invalid:a\n"
	for _, c := range []struct{ typ, spec, want string }{
		{"Git", web + "connectionType: Repo\nbranchName: main", ""},
		{"Git", web + "type: Http\nspec: {usernameRef: u, passwordRef: p}", "u p"},
		{"Git", shell + "type: Ssh\nspec: {sshKeyRef: k}", "SSHKey:k"},
		{"Git", web + "type: Http\nspec: {username: bot}", "required"},
		{"Git", web + "type: Ssh\nspec: {sshKeyRef: k}", "SSHKey:k invalid"},
		{"Git", shell + "type: Http\nspec: {passwordRef: p}", "p invalid"},
		{"Git", "url: ext::true", "invalid"},
		{"Git", "url: <+variable.url>", ""},
		{"Github", web + `type: Account
validationRepo: infra
apiAccess: {type: GithubApp, spec: {privateKeyRef: unused}}
delegateSelectors: [a]
executeOnDelegate: true
authentication: {type: Http, spec: {type: UsernameToken, spec: {username: bot, tokenRef: t}}}`, "t"},
		{"Github", web + "authentication: {type: Http, spec: {type: Anonymous}}", ""},
		{"Github", web + "authentication: {type: Http, spec: {type: GithubApp, spec: {applicationId: 1}}}", "unsupported"},
		{"Gitlab", web + "authentication: {type: Http, spec: {type: OAuth, spec: {tokenRef: t}}}", "unsupported"},
		{"Gitlab", web + "authentication: {type: Http, spec: {type: UsernameToken}}", "required"},
		{"AzureRepo", shell + "authentication: {type: Ssh, spec: {sshKeyRef: k}}", "SSHKey:k"},
		{"Bitbucket", shell + "authentication: {type: Ssh, spec: {spec: {tokenRef: t}}}", "required"},
	} {
		typ, spec, faults := decode(c.typ, c.spec)
		r := &recorder{faults: faults}
		if !faults.HasErrors() {
			typ.Check(r, spec)
		}
		for _, fault := range r.faults {
			r.notes = append(r.notes, string(fault.Code))
		}
		if got := strings.Join(r.notes, " "); got != c.want {
			t.Errorf("%s\n%s\ngave %q, want %q: %v", c.typ, c.spec, got, c.want, r.faults)
		}
	}
}

func TestRepositoryURL(t *testing.T) {
	for _, c := range []struct {
		connector  connector
		name, want string
	}{
		{connector{url: "https://h.invalid/a/b", scope: "Repo"}, "c", "https://h.invalid/a/b"},
		{connector{url: "https://h.invalid/a/", scope: "Account"}, "/b/c", "https://h.invalid/a/b/c"},
		{connector{url: "git@h.invalid:a", scope: "Account"}, "b", "git@h.invalid:a/b"},
		{connector{url: "git@h.invalid:", scope: "Account"}, "a/b", "git@h.invalid:a/b"},
		{connector{url: "ssh://git:dummy@h.invalid:7999/a"}, "b", "ssh://git@h.invalid:7999/a/b"},
		{connector{url: "https://h.invalid/a/b"}, "b", "https://h.invalid/a/b"},
		{connector{url: "https://o@h.invalid/o/p", scope: "Project", azure: true}, "my r", "https://h.invalid/o/p/_git/my%20r"},
		{connector{url: "https://h.invalid/o", scope: "Account", azure: true}, "p/r", "https://h.invalid/o/p/_git/r"},
		{connector{url: "https://h.invalid/o/p/_git", scope: "Project", azure: true}, "r", "https://h.invalid/o/p/_git/r"},
		{connector{url: "git@h.invalid:v3/o/p", scope: "Project", azure: true}, "r", "git@h.invalid:v3/o/p/r"},
		{connector{url: "https://h.invalid", scope: "Account"}, "", ""},
		{connector{url: "https://h.invalid", scope: "Account"}, "@other.invalid/b", ""},
		{connector{url: "https://h.invalid/a", scope: "Account"}, "../b", ""},
		{connector{url: "git@h.invalid:", scope: "Account"}, "-b", ""},
	} {
		a, err := c.connector.address()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := c.connector.repositoryURL(a, c.name); got != c.want || (err == nil) == (c.want == "") {
			t.Errorf("%s and %q gave %q (%v), want %q", c.connector.url, c.name, got, err, c.want)
		}
	}
}

func TestRefusedURLsAreNotQuoted(t *testing.T) {
	for _, url := range []string{
		"--upload-pack=dummy", "ext::dummy", "ext://dummy", "dummy/relative", "-dummy@h.invalid:a",
		"ssh://-dummy/a", "ssh://-dummy@h.invalid/a", "h.invalid:-dummy", "bot:dummy@h.invalid:a",
		"https://bot:dum/dummy@h.invalid/a", "https://bot:12/dummy@h.invalid/a", "https://bot:12#dummy@h.invalid/a",
		"https://h.invalid/a?token=dummy", "https://*.invalid/dummy", "https://h.invalid/a\ndummy",
	} {
		if _, err := parseAddress(url); err == nil || strings.Contains(fmt.Sprint(err), "dummy") {
			t.Errorf("%q gave %v", url, err)
		}
	}
}
