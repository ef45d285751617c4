package manifest

import (
	"fmt"
	"slices"
	"strings"
)

// Ref names an object as people do in a step: [NAMESPACE/]KIND/NAME.
type Ref struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// ParseRef reads a Ref.
func ParseRef(text string) (Ref, error) {
	parts := strings.Split(strings.TrimSpace(text), "/")
	switch {
	case slices.ContainsFunc(parts, func(part string) bool { return strings.Trim(part, ".") == "" }) || strings.ContainsAny(strings.TrimSpace(text), " \t\r\n,*"):
	case len(parts) == 2:
		return Ref{"", parts[0], parts[1]}, nil
	case len(parts) == 3:
		return Ref{parts[0], parts[1], parts[2]}, nil
	}
	return Ref{}, fmt.Errorf("%q does not name one object; write KIND/NAME or NAMESPACE/KIND/NAME, as in Deployment/web", text)
}

// RefTo returns the Ref of an object.
func RefTo(o *Object) Ref { return Ref{o.GetNamespace(), o.GetKind(), o.GetName()} }

func (r Ref) String() string { return strings.TrimPrefix(r.Namespace+"/"+r.Kind+"/"+r.Name, "/") }

// Named returns an object that has an identity and nothing else.
func Named(apiVersion, kind, namespace, name string) *Object {
	o := &Object{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

// Identity returns an object with the identity of o and nothing else.
func Identity(o *Object) *Object {
	return Named(o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName())
}
