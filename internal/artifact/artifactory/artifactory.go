// Package artifactory is the connector to JFrog Artifactory, and the artifacts there.
package artifactory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/artifact/described"
	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	connectorType = "Artifactory"
	artifactType  = "ArtifactoryRegistry"
	generic       = "generic"
)

type connectorSpec struct {
	URL string `json:"artifactoryServerUrl" required:"true" doc:"The server's URL, which usually ends in /artifactory."`
	artifact.Access
}

func (c connectorSpec) server() artifact.Server {
	return artifact.Server{Vendor: connectorType, URLKey: "artifactoryServerUrl", URL: c.URL, Auth: c.Auth, Explain: explain}
}

func explain(body []byte) string {
	var answer struct{ Errors []struct{ Message string } }
	if json.Unmarshal(body, &answer) != nil || len(answer.Errors) == 0 {
		return ""
	}
	return answer.Errors[0].Message
}

// Connector returns the connector type.
func Connector() step.ConnectorType {
	return step.ConnectorType{Type: connectorType, Probe: probe, Schema: step.SchemaOf(func(c step.Checker, s connectorSpec) { s.server().Check(c) })}
}

type artifactSpec struct {
	ConnectorRef string           `json:"connectorRef" required:"true" doc:"An Artifactory connector."`
	Repository   string           `json:"repository" required:"true" doc:"The repository's key."`
	Format       string           `json:"repositoryFormat" required:"true" enum:"generic,docker" doc:"A file, in a repository of any kind, or an image."`
	Directory    string           `json:"artifactDirectory" doc:"The file's folder; by default the repository's root."`
	Path         string           `json:"artifactPath" doc:"The file's path within that folder, or the image's path."`
	PathFilter   string           `json:"artifactPathFilter" doc:"A pattern for the whole of artifactPath; the highest match is taken."`
	Filter       tree.Unsupported `json:"artifactFilter"`

	RepositoryURL string `json:"repositoryUrl" doc:"An image's host."`
	Tag           string `json:"tag" doc:"An image's tag."`
	Digest        string `json:"digest" doc:"An image's digest, which is not verified."`
}

func (s artifactSpec) pattern() artifact.Pattern {
	return artifact.Pattern{Key: "artifactPathFilter", Text: s.PathFilter, Whole: true}
}

func (s artifactSpec) faults() artifact.Faults {
	faults := artifact.Faults{}
	faults.Element("repository", s.Repository)
	faults.Path("artifactDirectory", s.Directory)
	faults.Path("artifactPath", s.Path)
	faults.Version("artifactPath", s.Path, s.pattern())
	if artifact.Given(s.Format) && s.Format != generic {
		faults["repositoryFormat"] = errors.New("the artifact has the keys of a file; write repositoryFormat: generic")
	}
	if artifact.Given(s.Digest) {
		faults["digest"] = errors.New("only an image has a digest; remove it, as a file is verified by the server's checksum")
	}
	return faults
}

// Source returns the artifact type.
func Source() step.ArtifactSource {
	return step.ArtifactSource{Type: artifactType, Plan: plan, Download: download, Schema: step.SchemaOf(func(c step.Checker, s artifactSpec) {
		c.Connector(c.At("connectorRef"), s.ConnectorRef, connectorType)
		s.faults().Report(c)
	})}
}

func plan(written *tree.Node) step.ArtifactPlan {
	has := func(key string) bool { return !written.Get(key).IsEmpty() }
	// Until the format is known, the keys tell.
	if format := written.Get("repositoryFormat").String(); format != generic && (step.Known(format) || has("tag") || has("tagRegex")) {
		return described.Image("<+repositoryUrl>/<+artifactPath>:<+tag>")
	}
	ask := artifact.Inquirer(inquire)
	plan := ask.FilePlan()
	plan.Unlisted["metadata."+artifact.PathKey] = ask.Metadata(artifact.PathKey)
	if plan.MayAsk = has("artifactPathFilter") || has("artifactFilter") && !has("artifactPath"); plan.MayAsk {
		plan.Names["artifactPath"], plan.Names["tag"] = ask.Tag(), ask.Tag()
		return plan
	}
	// These need no other key.
	if !has("tag") {
		plan.Names["tag"] = func(a step.Artifact) (any, error) { return a.Text("artifactPath") }
	}
	plan.Names["metadata."+artifact.FileNameKey] = func(a step.Artifact) (any, error) {
		path, err := a.Text("artifactPath")
		return artifact.FileName(path), err
	}
	delete(plan.Unlisted, "metadata."+artifact.FileNameKey)
	return plan
}

func inquire(a step.Artifact) (step.Inquiry, error) {
	var s artifactSpec
	if err := a.Decode(&s); err != nil {
		return step.Inquiry{}, err
	}
	if err := s.faults().First(); err != nil {
		return step.Inquiry{}, err
	}
	var connector connectorSpec
	fields, missing := a.Connector(s.ConnectorRef, connectorType)
	if missing == nil {
		if err := fields.Decode(&connector); err != nil {
			return step.Inquiry{}, err
		}
	}
	server := connector.server()
	_, malformed := server.Address()
	inquiry := step.Inquiry{
		Name:   fmt.Sprintf("artifactory %q %q %q %q %q %q", s.ConnectorRef, server.URL, s.Repository, s.Directory, s.Path, s.PathFilter),
		Needed: s.PathFilter != "", Fault: cmp.Or(missing, malformed), Describe: artifact.Describe,
		Find: func(ctx context.Context, env *step.Env) (step.Finding, error) {
			return client{server, env}.find(ctx, s)
		},
	}
	if path, err := artifact.CleanPath(s.Directory, s.Path); err == nil && !inquiry.Needed {
		inquiry.Known = step.Finding{Tag: s.Path, Metadata: server.Names(s.Repository, path)}
	}
	return inquiry, nil
}

func download(ctx context.Context, env *step.Env, file step.ArtifactFile, _ step.Artifact) (step.Download, error) {
	var connector connectorSpec
	if err := web.ReadConnector(ctx, env, file.ConnectorRef, connectorType, &connector); err != nil {
		return step.Download{}, err
	}
	return connector.server().Download(ctx, env, file)
}
