// Package nexus is the connector to Sonatype Nexus Repository 2 and 3, and the artifacts there.
package nexus

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/artifact/described"
	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const connectorType = "Nexus"

// generation is a major version of the server. The two have nothing of their APIs in common.
type generation struct {
	artifactType, version, files string
	locate                       func(client, context.Context, artifactSpec) (asset, error)
}

var (
	second = generation{"Nexus2Registry", "2.x", "content/repositories", client.resolve}
	third  = generation{"Nexus3Registry", "3.x", "repository", client.search}
)

type connectorSpec struct {
	URL     string `json:"nexusServerUrl" required:"true" doc:"The server's URL, with its context path if it has one."`
	Version string `json:"version,omitempty" enum:"2.x,3.x" doc:"The server's major version."`
	artifact.Access
}

func (g generation) server(c connectorSpec) artifact.Server {
	return artifact.Server{Vendor: connectorType, URLKey: "nexusServerUrl", URL: c.URL, Files: g.files, Auth: c.Auth}
}

func (g generation) suits(c connectorSpec, ref string) error {
	if c.Version != "" && c.Version != g.version {
		return fmt.Errorf("the connector %q has the version %s, but a %s artifact needs %s; make them agree", ref, c.Version, g.artifactType, g.version)
	}
	return nil
}

// Connector returns the connector type.
func Connector() step.ConnectorType {
	return step.ConnectorType{Type: connectorType, Probe: probe, Schema: step.SchemaOf(func(c step.Checker, s connectorSpec) { third.server(s).Check(c) })}
}

// Sources returns the artifact types.
func Sources() []step.ArtifactSource {
	return []step.ArtifactSource{
		{Type: second.artifactType, Plan: second.plan, Download: second.download, Schema: step.SchemaOf(func(c step.Checker, s secondSpec) { check(c, s.artifactSpec) })},
		{Type: third.artifactType, Plan: planThird, Download: third.download, Schema: step.SchemaOf(check)},
	}
}

func planThird(written *tree.Node) step.ArtifactPlan {
	// Until the format is known, the keys tell.
	format := written.Get("repositoryFormat").String()
	if format == docker || !artifact.Given(format) && !written.Get("spec", "artifactPath").IsEmpty() {
		return described.Image("<+spec.repositoryUrl>/<+spec.artifactPath>:<+tag>")
	}
	return third.plan(written)
}

func (g generation) plan(written *tree.Node) step.ArtifactPlan {
	ask := artifact.Inquirer(g.inquire)
	plan := ask.FilePlan()
	for _, name := range []string{"path", "filePath", "metadata." + artifact.PathKey} {
		plan.Unlisted[name] = ask.Metadata(artifact.PathKey)
	}
	if plan.Pattern, plan.MayAsk = "tagRegex", !written.Get("tagRegex").IsEmpty(); plan.MayAsk {
		plan.Names["tag"] = ask.Tag()
	}
	return plan
}

func (g generation) decode(a step.Artifact) (artifactSpec, error) {
	var s secondSpec
	var err error
	if g.version == second.version {
		err = a.Decode(&s)
	} else {
		err = a.Decode(&s.artifactSpec)
	}
	return s.artifactSpec, cmp.Or(err, s.faults().First())
}

func (g generation) inquire(a step.Artifact) (step.Inquiry, error) {
	s, err := g.decode(a)
	if err != nil {
		return step.Inquiry{}, err
	}
	var connector connectorSpec
	fields, missing := a.Connector(s.ConnectorRef, connectorType)
	if missing == nil {
		if err := fields.Decode(&connector); err != nil {
			return step.Inquiry{}, err
		}
	}
	server, p := g.server(connector), s.Package
	_, malformed := server.Address()
	inquiry := step.Inquiry{
		Name: fmt.Sprintf("nexus %q", []string{
			g.version, s.ConnectorRef, server.URL, s.Repository, s.Format, p.GroupID, p.ArtifactID, p.Classifier, p.Extension, p.Name, p.Group, s.Tag, s.TagRegex,
		}),
		Needed: s.TagRegex != "", Fault: cmp.Or(missing, malformed, g.suits(connector, s.ConnectorRef)), Describe: artifact.Describe,
		Find: func(ctx context.Context, env *step.Env) (step.Finding, error) {
			return g.find(ctx, client{server, env}, s)
		},
	}
	if path := s.usualPath(); path != "" {
		inquiry.Known = s.finding(server, s.Tag, path)
	}
	return inquiry, nil
}

type client struct {
	artifact.Server
	secrets step.Secrets
}

// asset is one file of a version. The server's own URL for it is not read: behind a proxy, that is often wrong.
type asset struct {
	Path      string
	Checksums map[string]string `json:"checksum"`
	Size      int64             `json:"fileSize"`
	version   string
}

func (g generation) find(ctx context.Context, c client, s artifactSpec) (step.Finding, error) {
	found, err := g.locate(c, ctx, s)
	if err == nil {
		found.Path, err = artifact.CleanPath(found.Path)
	}
	if err == nil && found.Path == "" {
		err = c.Garbled()
	}
	if err != nil {
		return step.Finding{}, fmt.Errorf("%s in the repository %s: %w", s.title(), s.Repository, err)
	}
	finding := s.finding(c.Server, cmp.Or(s.Tag, found.version), found.Path)
	return artifact.WithFile(finding, step.ArtifactFile{
		Type: g.artifactType, ConnectorRef: s.ConnectorRef, Location: s.Repository + "/" + found.Path,
		Name: finding.Metadata[artifact.FileNameKey], Size: cmp.Or(found.Size, -1),
	}, found.Checksums)
}

func (g generation) download(ctx context.Context, env *step.Env, file step.ArtifactFile, _ step.Artifact) (step.Download, error) {
	var connector connectorSpec
	if err := web.ReadConnector(ctx, env, file.ConnectorRef, connectorType, &connector); err != nil {
		return step.Download{}, err
	}
	if err := g.suits(connector, file.ConnectorRef); err != nil {
		return step.Download{}, err
	}
	return g.server(connector).Download(ctx, env, file)
}
