package scope

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/connect/docker"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/spec"
	"github.com/berth-cd/berth/internal/tree"
)

// ImageFinder answers a query, the same each time in one run. It calls login only if it asks the registry.
type ImageFinder func(query docker.Query, login func() (docker.Login, error)) (docker.Image, error)

// errLater says that a value is one that only the run can tell.
var errLater = errors.New("it is not known yet")

// dockerArtifact is the names of an artifact that a DockerRegistry connector serves.
type dockerArtifact struct {
	stageView
	written *tree.Node
}

// MayAskRegistry reports whether an artifact is written so that its registry may have to be asked.
func MayAskRegistry(a spec.Artifact) bool {
	return a.Type == docker.Type && (!a.Spec.Get("tagRegex").IsEmpty() || !a.Spec.Get("digest").IsEmpty())
}

// FindImages asks for those of the stage's artifacts that need their registry, by identifier. One whose
// fields have no values yet is left to the first expression that reads it.
func (r Resolver) FindImages() (map[string]docker.Image, error) {
	found := map[string]docker.Image{}
	for _, artifact := range r.Stage.Service.Artifacts() {
		if !MayAskRegistry(artifact) {
			continue
		}
		a, e := dockerArtifact{stageView{r.of(r.owner()), r.Stage}, artifact.Spec}, &expr.Evaluator{Hide: r.Hide}
		query, err := a.query(e)
		if err != nil || !query.AsksRegistry() {
			continue
		}
		if found[artifact.Identifier], err = a.find(e, query); err != nil {
			return nil, fmt.Errorf("artifact %s: %w", artifact.Identifier, err)
		}
	}
	return found, nil
}

// computed makes a value that is unknown while any of its parts is.
func computed(read func(*expr.Evaluator) (any, error)) func() any {
	return constant(expr.Computed(func(e *expr.Evaluator) (any, error) {
		value, err := read(e)
		if errors.Is(err, errLater) {
			return expr.Unknown{}, nil
		}
		return value, err
	}))
}

// text is strict even in a script, where "null" would name some other image.
func (a dockerArtifact) text(e *expr.Evaluator, n *tree.Node) (string, error) {
	if n == nil || n.IsEmpty() {
		return "", nil
	}
	return a.resolve(e, n.Value(a.root()))
}

func (a dockerArtifact) resolve(e *expr.Evaluator, value any) (string, error) {
	strict := *e
	strict.Root, strict.Lenient = a.root(), false
	result, err := strict.Resolve(value)
	if err == nil && result.Unknown {
		err = errLater
	}
	return result.Text.String(), err
}

// connector returns the connector's spec, or nil if the artifact has none.
func (a dockerArtifact) connector(e *expr.Evaluator) (*tree.Node, error) {
	ref, err := a.text(e, a.written.Get("connectorRef"))
	return a.Pipeline.Connectors[ref].Spec, err
}

// repository is a query without a version.
func (a dockerArtifact) repository(e *expr.Evaluator) (q docker.Query, err error) {
	if q.ConnectorRef, err = a.text(e, a.written.Get("connectorRef")); err != nil {
		return q, err
	}
	if q.Registry, err = a.text(e, a.Pipeline.Connectors[q.ConnectorRef].Spec.Get("dockerRegistryUrl")); err != nil {
		return q, err
	}
	q.ImagePath, err = a.text(e, a.written.Get("imagePath"))
	return q, err
}

func (a dockerArtifact) query(e *expr.Evaluator) (docker.Query, error) {
	q, err := a.repository(e)
	for _, field := range []struct {
		key  string
		into *string
	}{{"tag", &q.Tag}, {"tagRegex", &q.TagRegex}, {"digest", &q.Digest}} {
		if err == nil {
			*field.into, err = a.text(e, a.written.Get(field.key))
		}
	}
	return q, err
}

func (a dockerArtifact) find(e *expr.Evaluator, q docker.Query) (docker.Image, error) {
	if q.ConnectorRef != "" && q.Registry == "" && !a.Blind {
		refs := slices.DeleteFunc(slices.Collect(maps.Keys(a.Pipeline.Connectors)), func(ref string) bool { return a.Pipeline.Connectors[ref].Type != docker.Type })
		return docker.Image{}, fmt.Errorf("there is no %s connector %q%s", docker.Type, q.ConnectorRef, cmp.Or(diag.Choices(q.ConnectorRef, refs), "; add it"))
	}
	switch {
	case a.Image != nil:
		// With an evaluator of its own, the login does not make a secret of the tag.
		return a.Image(q, func() (docker.Login, error) { return a.login(&expr.Evaluator{Hide: e.Hide}) })
	case q.TagRegex == "" && q.Digest != "":
		return docker.Image{Tag: q.Tag, Digest: q.Digest}, nil
	}
	return docker.Image{}, errLater
}

// version is the tag and the digest, for which a plain tag asks no registry.
func (a dockerArtifact) version(e *expr.Evaluator) (docker.Query, docker.Image, error) {
	q, err := a.query(e)
	if err != nil || !q.AsksRegistry() {
		return q, docker.Image{Tag: q.Tag}, err
	}
	image, err := a.find(e, q)
	return q, image, err
}

func absent(reason string) error { return &expr.Error{Kind: expr.Unresolved, Err: errors.New(reason)} }

func (a dockerArtifact) tag(e *expr.Evaluator) (any, error) {
	_, image, err := a.version(e)
	if err == nil && image.Tag == "" {
		err = absent("the artifact has no tag")
	}
	return image.Tag, err
}

func (a dockerArtifact) image(e *expr.Evaluator) (any, error) {
	q, image, err := a.version(e)
	switch {
	case err != nil:
		return nil, err
	case q.ImagePath == "":
		return nil, absent("the artifact has no imagePath")
	case image.Tag != "":
		return q.Name() + ":" + image.Tag, nil
	case image.Digest != "":
		return q.Name() + "@" + image.Digest, nil
	}
	return nil, absent("the artifact has no tag")
}

func (a dockerArtifact) digest(e *expr.Evaluator) (any, error) {
	q, err := a.query(e)
	if err != nil {
		return nil, err
	}
	image, err := a.find(e, q)
	return image.Digest, err
}

// login is the zero value for an artifact without one.
func (a dockerArtifact) login(e *expr.Evaluator) (login docker.Login, err error) {
	connector, err := a.connector(e)
	written := connector.Get("auth", "spec")
	if err != nil || written.Get("passwordRef").IsEmpty() || connector.Get("auth", "type").String() == "Anonymous" {
		return login, err
	}
	// Both are read, so that a check finds each secret that is not set.
	password, passwordErr := a.resolve(e, a.secretNamed(written.Get("passwordRef").Value(a.root())))
	if ref := written.Get("usernameRef"); ref.IsEmpty() {
		login.Username, err = a.text(e, written.Get("username"))
	} else {
		login.Username, err = a.resolve(e, a.secretNamed(ref.Value(a.root())))
	}
	if err == nil || errors.Is(err, errLater) {
		err = cmp.Or(passwordErr, err)
	}
	return docker.Login{Username: strings.TrimSpace(login.Username), Password: strings.TrimRight(password, "\r\n")}, err
}

// pullSecret is the login as Kubernetes wants it: a .dockercfg, or a .dockerconfigjson.
func (a dockerArtifact) pullSecret(asConfig bool) func() any {
	return computed(func(e *expr.Evaluator) (any, error) {
		login, err := a.login(e)
		if err != nil {
			return nil, err
		}
		if login == (docker.Login{}) {
			return nil, absent("the artifact has no DockerRegistry connector with a username and a password")
		}
		q, err := a.repository(e)
		if err != nil {
			return nil, err
		}
		var document any = map[string]any{q.LoginKey(): map[string]string{"username": login.Username, "password": login.Password}}
		if asConfig {
			document = map[string]any{"auths": document}
		}
		encoded, err := json.Marshal(document)
		return expr.Sensitive{Value: base64.StdEncoding.EncodeToString(encoded)}, err
	})
}
