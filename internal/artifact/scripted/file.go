package scripted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/step"
)

// byVersion starts the Location of a file whose URL may hold a secret. That is not recorded: the script
// is asked again, which also renews a signature that has run out.
const byVersion = "version "

// shortestToken is the length from which one value of a query is masked wherever it shows.
const shortestToken = 16

var errNoScript = errors.New("only a script can tell its URL, and the service's primary artifact is no longer a CustomArtifact with the attribute url; deploy that version anew")

func (s artifactSpec) withFile(ctx context.Context, env *step.Env, found step.Finding) (step.Finding, error) {
	written := found.Metadata[artifact.URLKey]
	address, err := web.ParseURL(written)
	if err != nil {
		return step.Finding{}, fmt.Errorf("the attribute url of the version %s: %w", found.Tag, err)
	}
	tokens := tokensIn(written, address)
	if err := env.Hide(ctx, tokens...); err != nil {
		return step.Finding{}, err
	}
	for _, attribute := range s.Scripts.FetchAll.Attributes {
		// A checksum that was asked for and is missing would silently turn verifying off.
		if slices.Contains(artifact.Algorithms, attribute.Name) && found.Metadata[attribute.Name] == "" {
			return step.Finding{}, fmt.Errorf("the version %s has no %s at %s; correct the attribute, or remove it", found.Tag, attribute.Name, attribute.Value)
		}
	}
	file := step.ArtifactFile{Type: artifactType, Size: -1, Location: byVersion + found.Tag}
	file.Name = artifact.FileName(cmp.Or(found.Metadata[artifact.FileNameKey], address.Path))
	if address.Fragment = ""; len(tokens) == 0 && !s.isPrivate() {
		file.Location = address.String()
	}
	return artifact.WithFile(found, file, found.Metadata)
}

// isPrivate reports whether the script has a secret that it could put anywhere in a URL, or calls that one.
func (s artifactSpec) isPrivate() bool {
	script := s.script()
	texts := []expr.Text{script.Text}
	for _, variable := range script.Environment {
		texts = append(texts, variable.Text())
	}
	return slices.ContainsFunc(texts, expr.Text.HasSecret) ||
		slices.ContainsFunc(s.Scripts.FetchAll.Attributes, func(a attribute) bool { return a.Name == artifact.URLKey && a.Type == "Secret" })
}

// tokensIn returns the parts of a URL that may be secrets, as written and as sent.
func tokensIn(written string, address *url.URL) (tokens []string) {
	if address.User != nil {
		password, _ := address.User.Password()
		login := web.Basic{Username: address.User.Username(), Password: password}
		tokens = append(tokens, address.User.String(), cmp.Or(password, login.Username), login.BasicAuth())
	}
	if address.RawQuery == "" {
		return tokens
	}
	_, query, _ := strings.Cut(strings.TrimSpace(written), "?")
	tokens = append(tokens, query, address.RawQuery)
	for _, values := range address.Query() {
		for _, value := range values {
			// Some queries name the file too.
			if len(value) >= shortestToken && !strings.HasSuffix(address.Path, "/"+value) {
				tokens = append(tokens, value)
			}
		}
	}
	return tokens
}

func download(ctx context.Context, env *step.Env, file step.ArtifactFile, primary step.Artifact) (step.Download, error) {
	location := file.Location
	if version, asks := strings.CutPrefix(location, byVersion); asks {
		var err error
		if location, err = urlOf(ctx, env, version, primary); err != nil {
			return step.Download{}, fmt.Errorf("the file %s: %w", file.Name, err)
		}
	}
	address, err := web.ParseURL(location)
	if err != nil {
		return step.Download{}, err
	}
	header := http.Header{}
	if address.User != nil {
		password, _ := address.User.Password()
		header.Set("Authorization", web.Basic{Username: address.User.Username(), Password: password}.Authorization())
	}
	address.User, address.Fragment = nil, ""
	return step.Download{URL: address.String(), Header: header}, nil
}

// urlOf asks today's script for a version that this run or an earlier one found.
func urlOf(ctx context.Context, env *step.Env, version string, primary step.Artifact) (string, error) {
	if primary == nil {
		return "", errNoScript
	}
	s, err := decode(primary)
	if err != nil {
		return "", err
	}
	s.Version, s.VersionRegex = version, ""
	found, err := s.find(ctx, env)
	return found.Metadata[artifact.URLKey], err
}
