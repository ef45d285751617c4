package service

import (
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/tree"
)

const (
	inline    = "Inline"
	inherited = "InheritFromManifest"
)

// Store is a source.Store, or one of the types that only manifests have.
type Store struct {
	At   diag.Pos `json:"-"`
	Type string   `json:"type" required:"true" enum:"Harness,Git,Github,GitLab,Bitbucket,AzureRepo,Inline,InheritFromManifest" unbuilt:"*" doc:"Harness is the project folder. Values and patches may also be Inline, or InheritFromManifest: in the store of what they are for."`
	Spec struct {
		source.StoreSpec
		Content string `json:"content,omitempty" doc:"The text of an Inline store."`
	} `json:"spec" required:"true" doc:"Where the files are."`
}

// Expand reads the short form of a source.Store.
func (*Store) Expand(n *tree.Node) *tree.Node { return new(source.Store).Expand(n) }

// Validate checks that the store says where its files are.
func (s *Store) Validate(n *tree.Node, faults *diag.List) {
	files := s.Files()
	switch s.Type {
	case inline:
		if spec := n.Get("spec"); !spec.Unknown && spec.Get("content") == nil {
			faults.Errorf(spec.At, diag.Required, "an Inline store has no content; add it")
		}
		return
	case inherited:
		files.Type = source.ProjectStore
	}
	files.Validate(n, faults)
}

// Files returns the store as one of files.
func (s Store) Files() source.Store {
	return source.Store{At: s.At, Type: s.Type, Spec: s.Spec.StoreSpec}
}

// IsInline reports whether the store is a text, and not files.
func (s Store) IsInline() bool { return s.Type == inline }

func (s Store) paths() []string {
	if s.IsInline() {
		return nil
	}
	return s.Files().Paths()
}

// sharesFilesWith reports whether the paths of s are in the same place as those of a manifest's store.
func (s Store) sharesFilesWith(main Store) bool {
	return s.Type == inherited || s.Spec.ConnectorRef == main.Spec.ConnectorRef && s.Spec.RepoName == main.Spec.RepoName
}
