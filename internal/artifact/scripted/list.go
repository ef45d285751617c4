package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/singleflight"

	"github.com/berth-cd/berth/internal/artifact"
	"github.com/berth-cd/berth/internal/expr/functions"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// maxValue bounds a version or an attribute, which runs store and show.
const maxValue = 16 << 10

// running keeps the goroutines of one call from starting one script twice in its folder.
var running singleflight.Group

func parsePath(text string) (functions.Path, error) {
	path, err := functions.ParsePath(text)
	if err != nil {
		err = fmt.Errorf("%q is not a JSONPath; write one such as $.items or assets[0].downloadUrl", text)
	}
	return path, err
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
	limit := cmp.Or(s.Timeout, step.DefaultTimeout)
	file := shell.ResultFile{Variable: "HARNESS_ARTIFACT_RESULT_PATH", Path: env.Record("result.json"), Shape: "JSON value", Example: `[{"version": "1.0"}]`}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if _, err := s.script().Run(limited, env, "list", shell.Options{Env: []string{file.Setting()}}); err != nil {
		if limited.Err() != nil && ctx.Err() == nil {
			err = step.Fail(step.Timeout, "the script had not ended after %s; raise the artifact's timeout", tree.FormatDuration(limit))
		}
		return nil, err
	}
	written, err := file.Read(&result)
	if err == nil && !written {
		err = errors.New("the script left no result; have it write its list, as JSON, to the file $" + file.Variable)
	}
	return result, err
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
	found, err := arrayPath.Find(result)
	if err != nil {
		return nil, err
	}
	items, isList := found.([]any)
	if !isList && found != nil {
		items = []any{found}
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("the script's result has no items at %s; check the script and artifactsArrayPath", cmp.Or(l.ArrayPath, "$"))
	}
	byVersion := map[string]any{}
	for _, item := range slices.Backward(items) {
		switch at, _ := versionPath.Find(item); at.(type) {
		case string, json.Number:
			if version := fmt.Sprint(at); version != "" && len(version) <= maxValue {
				byVersion[version] = item
			}
		}
	}
	if len(byVersion) == 0 {
		return nil, fmt.Errorf("none of the script's %d items has a version at %s; check artifactsArrayPath and versionPath", len(items), cmp.Or(l.VersionPath, "$"))
	}
	return byVersion, nil
}

// textAt is "" where there is nothing.
func textAt(path functions.Path, item any) (string, error) {
	text, _, err := path.FindText(item)
	if len(text) > maxValue {
		return "", fmt.Errorf("it is larger than the limit of %d KiB; give a path to less", maxValue>>10)
	}
	return text, err
}
