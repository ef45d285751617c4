package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/theory/jsonpath"
	"golang.org/x/sync/singleflight"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	resultVariable = "HARNESS_ARTIFACT_RESULT_PATH"
	maxResult      = 16 << 20
	// maxValue bounds a version or an attribute, which runs store and show.
	maxValue = 16 << 10
)

var (
	hyphenated = regexp.MustCompile(`\.(\w+(?:-\w+)+)`)
	// running keeps the goroutines of one call from starting one script twice in its folder.
	running singleflight.Group
)

// parsePath reads a JSONPath. As in Harness, it may leave out the $, and a name may have hyphens.
func parsePath(text string) (*jsonpath.Path, error) {
	whole := strings.TrimSpace(text)
	switch {
	case whole == "" || whole[0] == '[' || whole[0] == '.':
		whole = "$" + whole
	case whole[0] != '$':
		whole = "$." + whole
	}
	path, err := jsonpath.Parse(whole)
	if err != nil {
		path, err = jsonpath.Parse(hyphenated.ReplaceAllString(whole, `['$1']`))
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a JSONPath; write one such as $.items or assets[0].downloadUrl", text)
	}
	return path, nil
}

// find runs the script, at most once in a call.
func (s artifactSpec) find(ctx context.Context, env *step.Env) (step.Finding, error) {
	env, err := env.Part(s.name(), "artifact")
	if err != nil {
		return step.Finding{}, err
	}
	result, err, _ := running.Do(env.Dir, func() (any, error) { return s.run(ctx, env) })
	if err != nil {
		return step.Finding{}, err
	}
	found, err := s.pick(result)
	if err != nil {
		return step.Finding{}, err
	}
	for _, attribute := range s.Scripts.FetchAll.Attributes {
		if attribute.Type == "Secret" {
			err = errors.Join(err, env.Hide(ctx, found.Metadata[attribute.Name]))
		}
	}
	if err != nil || !slices.ContainsFunc(s.Scripts.FetchAll.Attributes, func(a attribute) bool { return a.Name == artifact.URLKey }) {
		return found, err
	}
	return s.withFile(ctx, env, found)
}

// run returns the JSON that the script wrote.
func (s artifactSpec) run(ctx context.Context, env *step.Env) (result any, err error) {
	limit, file := cmp.Or(s.Timeout, step.DefaultTimeout), env.Record("result.json")
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if _, err := s.script().Run(limited, env, "list", shell.Options{Env: []string{resultVariable + "=" + file}}); err != nil {
		if limited.Err() != nil && ctx.Err() == nil {
			err = step.Fail(step.Timeout, "the script had not ended after %s; raise the artifact's timeout", tree.FormatDuration(limit))
		}
		return nil, err
	}
	content, err := readResult(file)
	if err != nil {
		return nil, err
	}
	// The error of the decoder could quote a secret.
	if step.Unmarshal([]byte(tree.CleanText(content)), &result) != nil {
		return nil, errors.New("what the script wrote to $" + resultVariable + " is not one JSON value; correct the script")
	}
	return result, nil
}

func readResult(file string) ([]byte, error) {
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode().IsRegular() || info.Size() == 0) {
		return nil, errors.New("the script left no result; have it write its list, as JSON, to the file $" + resultVariable)
	}
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	content, err := io.ReadAll(io.LimitReader(opened, maxResult+1))
	if len(content) > maxResult {
		return nil, fmt.Errorf("the script's result is larger than the limit of %d MiB; list fewer versions", maxResult>>20)
	}
	return content, err
}

// pick returns the artifact's version in a result, and its attributes.
func (s artifactSpec) pick(result any) (step.Finding, error) {
	l := s.Scripts.FetchAll
	byVersion, err := l.items(result)
	if err != nil {
		return step.Finding{}, err
	}
	found, versions := step.Finding{Tag: s.Version, Metadata: map[string]string{}}, slices.Collect(maps.Keys(byVersion))
	if s.VersionRegex != "" {
		if found.Tag, err = artifact.Highest(versions, "versions", s.pattern()); err != nil {
			return step.Finding{}, fmt.Errorf("the script's list: %w", err)
		}
	}
	item, listed := byVersion[found.Tag]
	if !listed {
		return step.Finding{}, fmt.Errorf("the script does not list the version %s%s", found.Tag, artifact.Sample(versions))
	}
	for _, attribute := range l.Attributes {
		path, err := parsePath(attribute.Value)
		if err == nil {
			found.Metadata[attribute.Name], err = textAt(path, item)
		}
		if err != nil {
			return step.Finding{}, fmt.Errorf("the attribute %s of the version %s: %w", attribute.Name, found.Tag, err)
		}
	}
	return found, nil
}

// items returns those of the list by their versions. Of two with one version, the first counts.
func (l listing) items(result any) (map[string]any, error) {
	arrayPath, arrayErr := parsePath(l.ArrayPath)
	versionPath, versionErr := parsePath(l.VersionPath)
	if err := cmp.Or(arrayErr, versionErr); err != nil {
		return nil, err
	}
	items := []any(arrayPath.Select(result))
	if len(items) == 1 {
		if list, isList := items[0].([]any); isList {
			items = list
		}
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("the script's result has no items at %s; check the script and artifactsArrayPath", cmp.Or(l.ArrayPath, "$"))
	}
	byVersion := map[string]any{}
	for _, item := range slices.Backward(items) {
		if at := versionPath.Select(item); len(at) == 1 {
			switch at[0].(type) {
			case string, json.Number:
				if version := fmt.Sprint(at[0]); version != "" && len(version) <= maxValue {
					byVersion[version] = item
				}
			}
		}
	}
	if len(byVersion) == 0 {
		return nil, fmt.Errorf("none of the script's %d items has a version at %s; check artifactsArrayPath and versionPath", len(items), cmp.Or(l.VersionPath, "$"))
	}
	return byVersion, nil
}

// textAt is "" where there is nothing, and JSON where there is more than text.
func textAt(path *jsonpath.Path, item any) (string, error) {
	found := path.Select(item)
	var value any = found
	if len(found) == 0 || len(found) == 1 && found[0] == nil {
		return "", nil
	} else if len(found) == 1 {
		value = found[0]
	}
	text, isText := value.(string)
	if !isText {
		encoded, err := json.Marshal(value)
		if err != nil {
			return "", err
		}
		text = string(encoded)
	}
	if len(text) > maxValue {
		return "", fmt.Errorf("it is larger than the limit of %d KiB; give a path to less", maxValue>>10)
	}
	return text, nil
}
