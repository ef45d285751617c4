package nexus

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// The formats of repository.
const (
	maven  = "maven"
	npm    = "npm"
	nuget  = "nuget"
	raw    = "raw"
	docker = "docker"
)

const snapshotSuffix = "-SNAPSHOT"

type artifactSpec struct {
	ConnectorRef string `json:"connectorRef" required:"true" doc:"A Nexus connector."`
	Repository   string `json:"repository" required:"true" doc:"The repository's name."`
	Format       string `json:"repositoryFormat" required:"true" enum:"maven,npm,nuget,raw,docker" doc:"The repository's format."`
	Tag          string `json:"tag" doc:"The exact version or, for raw, the file."`
	TagRegex     string `json:"tagRegex" doc:"A pattern; the highest version in which it is found is taken."`
	Digest       string `json:"digest" doc:"An image's digest, which is not verified."`
	Package      struct {
		GroupID    string `json:"groupId" doc:"For maven, the group."`
		ArtifactID string `json:"artifactId" doc:"For maven, the artifact."`
		Classifier string `json:"classifier" doc:"For maven, the file's classifier."`
		Extension  string `json:"extension" doc:"For maven, the file's extension."`
		Name       string `json:"packageName" doc:"For npm and nuget, the package."`
		Group      string `json:"group" doc:"For raw, the folder."`

		ImagePath string       `json:"artifactPath" doc:"For docker, the image's path."`
		ImageHost string       `json:"repositoryUrl" doc:"For docker, the image's host."`
		Port      tree.Ignored `json:"repositoryPort"`
	} `json:"spec" doc:"What is in the repository, in the keys of its format."`
	Metadata tree.Ignored `json:"metadata"`
}

type secondSpec struct{ artifactSpec }

// Validate refuses the formats that only Nexus 3 is searched for.
func (s *secondSpec) Validate(n *tree.Node, faults *diag.List) {
	if artifact.Given(s.Format) && s.Format != maven {
		faults.Errorf(n.Where("repositoryFormat"), diag.Unsupported, "Berth does not support finding or fetching the format %s in Nexus 2, only maven; use a CustomArtifact", s.Format)
	}
}

func check(c step.Checker, s artifactSpec) {
	c.Connector(c.At("connectorRef"), s.ConnectorRef, connectorType)
	// The package's keys are all missing while they are one input.
	if step.Known(c.Written("spec")) {
		s.faults().Report(c)
	}
}

func (s artifactSpec) pattern() artifact.Pattern {
	return artifact.Pattern{Key: "tagRegex", Text: s.TagRegex}
}

func (s artifactSpec) faults() artifact.Faults {
	faults, p := artifact.Faults{}, s.Package
	faults.Element("repository", s.Repository)
	for key, value := range map[string]string{"groupId": p.GroupID, "artifactId": p.ArtifactID, "classifier": p.Classifier, "extension": p.Extension} {
		faults.Element("spec."+key, value)
	}
	faults.Path("spec.packageName", p.Name)
	faults.Path("spec.group", p.Group)
	if faults.Path("tag", s.Tag); s.Format != raw && step.Known(s.Format) {
		faults.Element("tag", s.Tag)
	}
	faults.Version("tag", s.Tag, s.pattern())
	for key, value := range map[string]map[string]string{
		maven: {"groupId": p.GroupID, "artifactId": p.ArtifactID}, npm: {"packageName": p.Name}, nuget: {"packageName": p.Name}, raw: {"group": p.Group},
	}[s.Format] {
		if value == "" {
			faults["spec."+key] = fmt.Errorf("an artifact of the format %s has no spec.%s; add it", s.Format, key)
		}
	}
	if s.Format == docker {
		faults["repositoryFormat"] = errors.New("an artifact of the format docker has no spec.artifactPath; add it")
	}
	if artifact.Given(s.Digest) {
		faults["digest"] = errors.New("only an image has a digest; remove it, as a file is verified by the server's checksum")
	}
	return faults
}

func (s artifactSpec) title() string {
	switch s.Format {
	case maven:
		return s.Package.GroupID + ":" + s.Package.ArtifactID
	case raw:
		return "the folder " + s.folder()
	}
	return s.Package.Name
}

func (s artifactSpec) isSnapshot() bool {
	return s.Format == maven && strings.HasSuffix(s.Tag, snapshotSuffix)
}

// folder is that of a raw file, or of a Maven artifact's versions. It starts with a slash.
func (s artifactSpec) folder() string {
	if s.Format == raw {
		return path.Join("/", s.Package.Group)
	}
	return path.Join("/", strings.ReplaceAll(s.Package.GroupID, ".", "/"), s.Package.ArtifactID)
}

// stem is the name of a Maven version's file, up to its extension.
func (s artifactSpec) stem(version string) string {
	return strings.TrimSuffix(s.Package.ArtifactID+"-"+version+"-"+s.Package.Classifier, "-") + "."
}

func (s artifactSpec) extension() string { return strings.TrimPrefix(s.Package.Extension, ".") }

// usualPath is where the format keeps an exact version, or "" if only the server can tell.
func (s artifactSpec) usualPath() string {
	switch name := s.Package.Name; {
	case s.Tag == "":
	case s.Format == maven && !s.isSnapshot() && s.extension() != "" && !buildOfSnapshot.MatchString(s.Tag) && s.Tag != "LATEST" && s.Tag != "RELEASE":
		return path.Join(s.folder(), s.Tag, s.stem(s.Tag)+s.extension())[1:]
	case s.Format == raw && strings.Contains(s.Tag, "/"):
		return path.Join("/", s.Tag)[1:]
	case s.Format == raw:
		return path.Join(s.folder(), s.Tag)[1:]
	case s.Format == npm:
		return name + "/-/" + path.Base(name) + "-" + s.Tag + ".tgz"
	case s.Format == nuget:
		return name + "/" + s.Tag
	}
	return ""
}

func (s artifactSpec) finding(server artifact.Server, version, within string) step.Finding {
	names := server.Names(s.Repository, within)
	if s.Format == nuget {
		// Its path ends in the bare version.
		names[artifact.FileNameKey] = artifact.FileName(s.Package.Name + "." + version + ".nupkg")
	}
	return step.Finding{Tag: version, Metadata: names}
}
