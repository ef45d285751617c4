package step

import (
	"context"
	"encoding/json"
	"io"

	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/source"
)

// Host is all that a step may ask of the engine.
//
// Only Lock and Fetch heed the cancellation of their context, so a step that is being stopped can
// still save its work. If the host cannot store something, that is the call's Breakdown.
type Host interface {
	source.Blobs
	ledger.Book

	// Log opens a stream of the step's log, which is masked before it is stored. A named stream is
	// written from its start each time the call is picked up, and what was stored before is skipped.
	// The stream "" only appends. A label, if there is one, is put before each line.
	OpenLog(stream, label string) io.WriteCloser
	// Hide masks values in all that the run shows from now on.
	Hide(ctx context.Context, values ...string) error
	// Secret returns today's value of a secret, and hides it.
	Secret(ctx context.Context, ref string) (string, error)
	// Render evaluates the expressions in a file's text, as strictly as those in the step's spec.
	// They may use further names, whose values are JSON data.
	Render(ctx context.Context, file, text string, names map[string]any) (Rendered, error)
	// Evaluate is Render for a text of the spec.
	Evaluate(ctx context.Context, text string, names map[string]any) (Rendered, error)
	// Holds is Evaluate for a condition.
	Holds(ctx context.Context, condition string, names map[string]any) (bool, error)
	// Fetch returns the whole of a store, the same each time in one run.
	Fetch(ctx context.Context, store source.Store) (source.Pin, error)
	// Connector returns a connector of the project.
	Connector(ctx context.Context, ref string) (Connector, error)
	// Credential returns the secret document of that name, such as an SSHKey, if the project has one.
	Credential(ctx context.Context, ref string) (Connector, bool, error)
	// Instance returns the stage's host of that name or, for "", the one that the step is repeated for.
	Instance(ctx context.Context, name string) (Instance, error)
	// ConfigFiles returns the service's config files, with their expressions evaluated.
	ConfigFiles(ctx context.Context) ([]ConfigFile, error)
	// Artifact returns the file of the stage's primary artifact, the same each time in one run.
	Artifact(ctx context.Context) (ArtifactFile, error)
	// Download returns the request, with today's credentials, for a file that this run or an earlier one found.
	Download(ctx context.Context, file ArtifactFile) (Download, error)
	// Lock waits until the stage holds the key's lock. It fails at once if the owner is not at work.
	Lock(ctx context.Context, key ledger.Key, hold Hold) error
}

// Hold is how long a lock is kept.
type Hold string

const (
	// ForCall keeps a lock until the step's call returns.
	ForCall Hold = "call"
	// ForStage keeps a lock until the stage has ended, waits and rollback included.
	ForStage Hold = "stage"
	// A turn does not keep the steps of its own stage apart, and Lock fails with Behind rather than wait
	// for another stage of its run. It lasts as ForStage does, or until the run has ended.
	TurnForStage Hold = "stage turn"
	TurnForRun   Hold = "run turn"
)

// Behind says that another stage of the run has the turn. A Wait can wait for that.
type Behind struct{ Stage string }

func (b Behind) Error() string { return "it is the turn of the stage " + b.Stage }

// Rendered is a file with its expressions evaluated.
type Rendered struct {
	Text expr.Text `json:"text"`
	// Hidden are the secret values that went into it.
	Hidden []string `json:"hidden,omitempty"`
}

// Connector is a connector, or a secret document, whose Spec has the type that its ConnectorType
// names. It refers to secrets and holds none.
type Connector struct {
	Identifier string          `json:"identifier"`
	Type       string          `json:"type"`
	Spec       json.RawMessage `json:"spec"`
}
