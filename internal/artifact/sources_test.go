package artifact_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/testbed/artifactory"
	"github.com/berth-cd/berth/internal/testbed/nexus"
)

func connector(typ, keys, user string) string {
	return "connector: {identifier: files, type: " + typ + ", spec: {" + keys + ", auth: {type: UsernamePassword, spec: {username: " + user + ", passwordRef: password}}}}"
}

func inArtifactory(repository, keys string) string {
	return "{type: ArtifactoryRegistry, spec: {connectorRef: files, repositoryFormat: generic, repository: " + repository + ", " + keys + "}}"
}

func TestArtifactory(t *testing.T) {
	const odd = "shop 1+2 #3?100%;é.war"
	server := artifactory.Start(t)
	t.Setenv("BERTH_SECRET_password", server.Password+"\n")
	for _, path := range []string{"shop-1.9.war", "shop-1.10.war", "shop-1.10.war.asc", "9/shop.zip", "10/shop.zip", odd} {
		server.Put("libs", "acme/"+path, []byte(path))
	}
	server.Put("remote", "shop.war", []byte("far"))
	b := newBench(t, connector("Artifactory", "artifactoryServerUrl: "+server.URL, server.User))

	b.wantFile(inArtifactory("libs", "artifactDirectory: /acme/, artifactPath: '"+odd+"'"), odd, odd+"|shop 1+2 #3_100%;é.war|"+odd)
	b.wantFile(inArtifactory("libs", `artifactDirectory: acme, artifactPathFilter: '\d+/shop.zip'`), "10/shop.zip", "10/shop.zip|shop.zip|10/shop.zip")
	if file := b.wantFile(inArtifactory("remote", "artifactPath: shop.war"), "far", ""); file.Size != 3 || file.Checksum.Algorithm != "sha256" {
		t.Errorf("the headers gave %+v", file)
	}
	highest := inArtifactory("libs", `artifactDirectory: acme, artifactPathFilter: 'shop-.*\.war'`)
	file := b.wantFile(highest, "shop-1.10.war", "shop-1.10.war|shop-1.10.war|shop-1.10.war")

	b.wantFailure(inArtifactory("libs", "artifactPath: gone.war"), "Unknown", "libs/gone.war", "404 Not Found: Unable to find item")
	b.wantFailure(inArtifactory("libs", "artifactPath: acme"), "Unknown", "it is a folder")
	b.wantFailure(inArtifactory("secret", "artifactPath: shop.war"), "Authorization", "let the user read")
	b.wantFailure(inArtifactory("libs", "artifactPath: ../secret/shop.war"), "check: invalid", "plain path")
	b.wantFailure(inArtifactory("libs", "artifactFilter: '*/*.zip'"), "check: unsupported", "artifactFilter")
	server.Corrupt("libs", "acme/shop-1.10.war")
	b.wantFailure(highest, "Unknown", "should be "+file.Checksum.Hex)

	// A record is fetched from the connector's present server.
	moved, before := artifactory.Start(t), server.Requests()
	moved.Put("libs", "acme/shop-1.10.war", []byte("shop-1.10.war"))
	b.recorded, b.connector = &file, connector("Artifactory", "artifactoryServerUrl: "+moved.URL, moved.User)
	b.wantFile(inArtifactory("libs", "artifactPath: newer.war"), "shop-1.10.war", "")
	if server.Requests() != before || moved.Downloads() != 1 {
		t.Error("the record did not follow the connector")
	}
	t.Setenv("BERTH_SECRET_password", "mistyped-7781")
	b.wantFailure(inArtifactory("libs", "artifactPath: newer.war"), "Authentication", "check the user and password")
}

func TestWhatIsNoFile(t *testing.T) {
	b := newBench(t, connector("Artifactory", "artifactoryServerUrl: 'http://127.0.0.1:1'", "ci"))
	b.wantFailure("{}", "check: reference", "has no primary artifact")
	for _, primary := range []string{
		"{type: DockerRegistry, spec: {imagePath: shop, tag: '1'}}",
		"{type: ArtifactoryRegistry, spec: {repositoryFormat: docker, artifactPath: shop, tag: '1'}}",
		"{type: Nexus3Registry, spec: {repositoryFormat: docker, tag: '1'}}",
		"{type: CustomArtifact, spec: {version: '1'}}",
		custom("version: '1'", "true", ""),
	} {
		b.wantFailure(primary, "check: reference", "is not a file")
	}
	b.wantFailure(inArtifactory("libs", "artifactPath: shop.war"), "check: secret", `"password" is not set`)
	b.wantFailure(inNexus("3", "maven", "tag: '1'", "groupId: g, artifactId: a"), "check: reference", "refer to one of type Nexus")
}

func TestADeploymentThatCopiesAsksFirst(t *testing.T) {
	server := artifactory.Start(t)
	server.Put("public", "shop.war", []byte("shop"))
	b := newBench(t, "connector: {identifier: files, type: Artifactory, spec: {artifactoryServerUrl: "+server.URL+", auth: {type: Anonymous}}}")
	deployment := b.Catalog.Deployments["CustomDeployment"]
	deployment.CopiesArtifact = true
	b.Catalog.Deployments["CustomDeployment"] = deployment
	if b.wantFile(inArtifactory("public", "artifactPath: shop.war"), "shop", ""); server.Requests() != 2 {
		t.Errorf("%d requests, want one to look the file up and one to fetch it", server.Requests())
	}
	b.wantFailure(inArtifactory("public", "artifactPath: gone.war"), "before the step")
}

func inNexus(generation, format, version, keys string) string {
	return "{type: Nexus" + generation + "Registry, spec: {connectorRef: files, repository: " + format + ", repositoryFormat: " + format + ", " + version + ", spec: {" + keys + "}}}"
}

func TestNexus(t *testing.T) {
	server := nexus.Start(t)
	t.Setenv("BERTH_SECRET_password", server.Password)
	for _, version := range []string{"1.2", "1.9", "2.0-20240131.120000-9", "2.0-20240131.120000-10", "1.10"} {
		server.PutMaven("maven", "com.acme", "shop", version, ".war", "-sources.jar")
	}
	server.PutMaven("maven", "com.acme", "shop-api", "1.11", ".jar", ".zip")
	for _, c := range []nexus.Component{
		{Repository: "npm", Name: "shop", Version: "3.0.0", Files: map[string]string{"shop/-/shop-3.0.0.tgz": "unscoped"}},
		{Repository: "npm", Group: "acme", Name: "shop", Version: "4.0.0", Files: map[string]string{"@acme/shop/-/shop-4.0.0.tgz": "scoped"}},
		{Repository: "nuget", Name: "Acme.Shop", Version: "1.0.0", Files: map[string]string{"Acme.Shop/1.0.0": "package"}},
		{Repository: "raw", Group: "/a b", Name: "a b/shop #9.zip", Files: map[string]string{"a b/shop #9.zip": "nine"}},
		{Repository: "raw", Group: "/a b", Name: "/a b/shop #10.zip", Files: map[string]string{"/a b/shop #10.zip": "ten"}},
		{Repository: "raw", Group: "/a b/old", Name: "a b/old/x.zip", Files: map[string]string{"../../secret/x.zip": "astray"}},
	} {
		server.Put(c)
	}
	const shop = "groupId: com.acme, artifactId: shop"
	b := newBench(t, connector("Nexus", "version: 3.x, nexusServerUrl: "+server.URL, server.User))
	b.wantFile(inNexus("3", "maven", `tagRegex: '^1\.'`, shop), "shop-1.10.war", "1.10|shop-1.10.war|com/acme/shop/1.10/shop-1.10.war")
	b.wantFile(inNexus("3", "maven", "tag: 2.0-SNAPSHOT", shop+", extension: jar, classifier: sources"), "shop-2.0-20240131.120000-10-sources.jar", "")
	b.wantFile(inNexus("3", "maven", "tag: '1.11'", shop+"-api"), "shop-api-1.11.jar", "")
	b.wantFile(inNexus("3", "npm", "tagRegex: .", "packageName: shop"), "unscoped", "")
	b.wantFile(inNexus("3", "npm", "tag: 4.0.0", "packageName: '@acme/shop'"), "scoped", "4.0.0|shop-4.0.0.tgz|@acme/shop/-/shop-4.0.0.tgz")
	b.wantFile(inNexus("3", "nuget", "tag: 1.0.0", "packageName: Acme.Shop"), "package", "1.0.0|Acme.Shop.1.0.0.nupkg|Acme.Shop/1.0.0")
	b.wantFile(inNexus("3", "raw", "tagRegex: zip", "group: /a b"), "ten", "a b/shop #10.zip|shop #10.zip|a b/shop #10.zip")
	b.wantFile(inNexus("3", "raw", "tag: 'shop #9.zip'", "group: a b"), "nine", "")
	b.wantFailure(inNexus("3", "raw", "tag: x.zip", "group: a b/old"), "Unknown", "plain path")
	b.wantFailure(inNexus("3", "maven", "tag: '1.1'", shop), "Unknown", "com.acme:shop in the repository maven: the server lists no 1.1;")
	b.wantFailure(inNexus("3", "maven", "tag: '1.9'", shop+", extension: ear"), "Unknown", "no file shop-1.9.ear", "shop-1.9.war")
	b.wantFailure(inNexus("3", "maven", "tag: '1.9'", "groupId: com.acme"), "check: invalid", "no spec.artifactId")
	b.wantFailure(inNexus("2", "maven", "tag: '1.9'", shop), "Unknown", "has the version 3.x")

	b.connector = connector("Nexus", "version: 2.x, nexusServerUrl: "+server.SecondURL, server.User)
	if file := b.wantFile(inNexus("2", "maven", `tagRegex: '^1\.'`, shop+", extension: war"), "shop-1.10.war", ""); file.Checksum.Algorithm != "sha1" {
		t.Errorf("got %+v", file)
	}
	b.wantFile(inNexus("2", "maven", "tag: 2.0-SNAPSHOT", shop+", classifier: sources"), "shop-2.0-20240131.120000-10-sources.jar", "")
	b.wantFailure(inNexus("2", "maven", "tag: '1.9'", shop), "Unknown", "shop-1.9.jar", "404")
	b.wantFailure(inNexus("2", "npm", "tag: '1'", "packageName: shop"), "check: unsupported", "only maven")
	t.Setenv("BERTH_SECRET_password", "mistyped-7781")
	b.wantFailure(inNexus("2", "maven", "tag: '1.9'", shop), "Authentication")
}

func custom(keys, script, attributes string) string {
	return fmt.Sprintf("{type: CustomArtifact, spec: {%s, scripts: {fetchAllArtifacts: {versionPath: v, attributes: [%s], "+
		"spec: {shell: Bash, source: {type: Inline, spec: {script: %q}}}}}}}", keys, attributes, script)
}

func TestCustomFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); r.FormValue("token") != "fresh" && password != "fresh" && !strings.HasPrefix(r.URL.Path, "/open/") {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, "shop")
	}))
	defer server.Close()
	at := func(version, address string) string {
		list := fmt.Sprintf(`[{"v": 1, "u": "%s", "s": "%X"}, {"v": 2, "u": "%s/open/2.zip"}]`, address, sha256.Sum256([]byte("shop")), server.URL)
		return custom("version: "+version, "echo '"+list+"' > $HARNESS_ARTIFACT_RESULT_PATH", "{name: url, value: u}")
	}
	verified := func(primary string) string {
		return strings.Replace(primary, "value: u}", "value: u}, {name: sha256, value: s}", 1)
	}
	b := newBench(t, "")

	open := b.wantFile(verified(at("1", server.URL+"/open/shop%201.zip")), "shop", "1|shop 1.zip|shop 1.zip")
	b.wantFailure(verified(at("2", "")), "before the step")
	b.wantFailure(at("1", "file:///shop.zip"), "before the step")
	signed := b.wantFile(verified(at("1", server.URL+"/shop.zip?token=fresh")), "shop", "")
	withLogin := b.wantFile(at("1", strings.Replace(server.URL, "//", "//ci:fresh@", 1)+"/shop.zip"), "shop", "")
	if records := fmt.Sprint(signed, withLogin); strings.Contains(records, "fresh") || signed.Checksum != open.Checksum || open.Checksum.Hex == "" {
		t.Errorf("the records are %s", records)
	}

	// A later run asks its own script for a URL that was not recorded.
	b.recorded = &signed
	b.wantFile(at("2", server.URL+"/shop.zip?token=fresh"), "shop", "")
	b.wantFailure(at("2", server.URL+"/shop.zip?token=stale"), "Authorization")
	b.recorded = &open
	b.wantFile(at("2", ""), "shop", "")
}
