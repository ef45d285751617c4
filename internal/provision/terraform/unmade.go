package terraform

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/berth-cd/berth/internal/provision/terraform/tfmodule"
)

// withoutTables keeps init from making what the pg backend needs in its database.
var withoutTables = []string{"PG_SKIP_SCHEMA_CREATION=true", "PG_SKIP_TABLE_CREATION=true", "PG_SKIP_INDEX_CREATION=true"}

// lacksTables reports whether an init with withoutTables failed for want of them.
func lacksTables(said string) bool {
	said = strings.Join(strings.Fields(said), " ")
	return strings.Contains(said, `pq: relation "`) && strings.Contains(said, "does not exist")
}

// detach puts an empty local state in the place of one that the backend does not have yet, and that a look must not make.
func (w *workdir) detach(ctx context.Context) error {
	w.env.Logf("The backend has no state for %s yet, so it starts from nothing.", w.key)
	if err := errors.Join(
		os.RemoveAll(w.path(dataDir, stateFile)), os.RemoveAll(w.path(stateFile)), os.RemoveAll(w.path(workspacesDir)),
		w.overrideBackend(), w.writeState(nil), w.selectWorkspace(w.cfg.Workspace),
	); err != nil {
		return err
	}
	environ, err := w.offerProviders()
	if err != nil {
		return err
	}
	return w.must(ctx, command{name: "init-detached", verb: "init", flags: []string{"-input=false"}, env: environ, quiet: true})
}

// overrideBackend makes the tool keep the state at its default place in the working copy.
func (w *workdir) overrideBackend() error {
	return os.WriteFile(w.path(tfmodule.OwnPrefix+"backend_override.tf"), []byte("terraform {\n  backend \"local\" {}\n}\n"), 0o600)
}
