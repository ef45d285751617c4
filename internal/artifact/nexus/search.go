package nexus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/artifact"
)

const maxPages = 2000

var buildOfSnapshot = regexp.MustCompile(`-\d{8}\.\d{6}-\d+$`)

// component is one version in Nexus 3.
type component struct {
	Group, Name, Version string
	Assets               []asset
}

// search finds a file in Nexus 3.
func (c client) search(ctx context.Context, s artifactSpec) (asset, error) {
	components, err := c.components(ctx, s.query())
	if err != nil {
		return asset{}, err
	}
	// The server matches words and wildcards, so it may give more than was asked for.
	byVersion := map[string][]asset{}
	for _, found := range components {
		if version, own := s.versionOf(found); own && len(found.Assets) > 0 && byVersion[version] == nil {
			byVersion[version] = found.Assets
		}
	}
	version, err := s.choose(slices.Collect(maps.Keys(byVersion)))
	if err != nil {
		return asset{}, err
	}
	file := byVersion[version][0]
	if s.Format == maven {
		file, err = s.mavenFile(version, byVersion[version])
	}
	file.version = version
	return file, err
}

func (s artifactSpec) npmName() (scope, name string) {
	if scope, name, scoped := strings.Cut(s.Package.Name, "/"); scoped {
		return strings.TrimPrefix(scope, "@"), name
	}
	return "", s.Package.Name
}

func (s artifactSpec) query() url.Values {
	terms := map[string]string{"repository": s.Repository, "name": s.Package.Name, "version": s.Tag}
	switch s.Format {
	case maven:
		if terms["group"], terms["name"] = s.Package.GroupID, s.Package.ArtifactID; s.isSnapshot() {
			terms["version"], terms["maven.baseVersion"] = "", s.Tag
		}
	case npm:
		terms["group"], terms["name"] = s.npmName()
	case raw:
		terms["group"], terms["name"], terms["version"] = s.folder(), "", ""
	}
	query := url.Values{}
	for key, value := range terms {
		// An empty term would ask for an empty value.
		if value != "" {
			query.Set(key, value)
		}
	}
	return query
}

// versionOf also reports whether a component is of the artifact's package.
func (s artifactSpec) versionOf(c component) (string, bool) {
	switch s.Format {
	case maven:
		return c.Version, c.Group == s.Package.GroupID && c.Name == s.Package.ArtifactID
	case npm:
		scope, name := s.npmName()
		return c.Version, strings.TrimPrefix(c.Group, "@") == scope && c.Name == name
	case raw:
		return strings.TrimPrefix(c.Name, "/"), path.Dir(path.Join("/", c.Name)) == s.folder()
	}
	return c.Version, strings.EqualFold(c.Name, s.Package.Name)
}

func (s artifactSpec) choose(versions []string) (string, error) {
	if s.TagRegex != "" {
		return artifact.Highest(versions, "versions", s.pattern())
	}
	wanted := s.Tag
	if s.Format == raw {
		wanted = s.usualPath()
	}
	meant := slices.DeleteFunc(slices.Clone(versions), func(version string) bool {
		return version != wanted && (!s.isSnapshot() || buildOfSnapshot.ReplaceAllString(version, snapshotSuffix) != wanted)
	})
	if len(meant) == 0 {
		return "", fmt.Errorf("the server lists no %s; publish it, correct the artifact, or let the connector's user browse the repository%s", wanted, artifact.Sample(versions))
	}
	return artifact.Highest(meant, "versions", artifact.Pattern{Text: "."})
}

// mavenFile takes, where no extension is given, the only file that could be meant, or else the jar.
func (s artifactSpec) mavenFile(version string, assets []asset) (asset, error) {
	byExtension, names := map[string]asset{}, []string{}
	for _, a := range assets {
		if slices.Contains([]string{".md5", ".sha1", ".sha256", ".sha512", ".asc"}, path.Ext(a.Path)) {
			continue
		}
		names = append(names, path.Base(a.Path))
		if extension, own := strings.CutPrefix(path.Base(a.Path), s.stem(version)); own {
			byExtension[extension] = a
		}
	}
	wanted := s.extension()
	if wanted == "" {
		delete(byExtension, "pom")
		delete(byExtension, "module")
		if wanted = "jar"; len(byExtension) == 1 {
			wanted = slices.Collect(maps.Keys(byExtension))[0]
		}
	}
	if file, found := byExtension[wanted]; found {
		return file, nil
	}
	return asset{}, fmt.Errorf("the version %s has no file %s; set the extension and classifier to one of %s", version, s.stem(version)+wanted, strings.Join(names, ", "))
}

// components returns all or none, since the highest of some would be an older release.
func (c client) components(ctx context.Context, query url.Values) (all []component, err error) {
	for seen := map[string]bool{}; len(seen) < maxPages; {
		response, err := c.Send(ctx, c.secrets, artifact.Request{Path: "service/rest/v1/search", Query: query, Accept: "application/json"})
		if err != nil {
			return nil, err
		}
		var page struct {
			Items             []component
			ContinuationToken string
		}
		if json.Unmarshal(response.Body, &page) != nil || page.Items == nil {
			return nil, c.Garbled()
		}
		if all = append(all, page.Items...); page.ContinuationToken == "" {
			return all, nil
		}
		if seen[page.ContinuationToken] {
			break
		}
		seen[page.ContinuationToken] = true
		query.Set("continuationToken", page.ContinuationToken)
	}
	return nil, errors.New("the server's list of versions does not end; give the exact tag")
}
