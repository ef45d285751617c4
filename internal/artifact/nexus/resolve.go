package nexus

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"net/url"
	"path"

	"github.com/berth-cd/berth/internal/artifact"
)

// resolve finds a Maven file in Nexus 2.
func (c client) resolve(ctx context.Context, s artifactSpec) (asset, error) {
	version := s.Tag
	if s.TagRegex != "" {
		var metadata struct {
			XMLName  xml.Name `xml:"metadata"`
			Versions []string `xml:"versioning>versions>version"`
		}
		err := c.readXML(ctx, path.Join(c.Files, s.Repository, s.folder(), "maven-metadata.xml"), nil, &metadata)
		if err == nil {
			version, err = artifact.Highest(metadata.Versions, "versions", s.pattern())
		}
		if err != nil {
			return asset{}, err
		}
	}
	query := url.Values{"r": {s.Repository}, "g": {s.Package.GroupID}, "a": {s.Package.ArtifactID}, "v": {version}, "e": {cmp.Or(s.extension(), "jar")}}
	if s.Package.Classifier != "" {
		query.Set("c", s.Package.Classifier)
	}
	var resolution struct {
		XMLName xml.Name `xml:"artifact-resolution"`
		Path    string   `xml:"data>repositoryPath"`
		SHA1    string   `xml:"data>sha1"`
	}
	if err := c.readXML(ctx, "service/local/artifact/maven/resolve", query, &resolution); err != nil {
		return asset{}, fmt.Errorf("the file %s: %w", s.stem(version)+query.Get("e"), err)
	}
	return asset{Path: resolution.Path, Checksums: map[string]string{"sha1": resolution.SHA1}, version: version}, nil
}

func (c client) readXML(ctx context.Context, from string, query url.Values, out any) error {
	response, err := c.Send(ctx, c.secrets, artifact.Request{Path: from, Query: query, Accept: "application/xml"})
	if err == nil && xml.Unmarshal(response.Body, out) != nil {
		err = c.Garbled()
	}
	return err
}
