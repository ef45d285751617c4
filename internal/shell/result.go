package shell

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

const maxResultSize = 4 << 20

// ResultFile is a file to which a script writes JSON, and whose path it finds in a variable.
type ResultFile struct {
	Variable, Path string
	// Shape says what the JSON must be, and Example shows one.
	Shape, Example string
}

// Setting is the variable as Options.Env takes it.
func (f ResultFile) Setting() string { return f.Variable + "=" + f.Path }

// Read fills out from the file, and reports whether the script wrote anything.
func (f ResultFile) Read(out any) (written bool, err error) {
	switch info, err := os.Stat(f.Path); {
	case err != nil || !info.Mode().IsRegular():
		return false, nil //nolint:nilerr // The script left no file.
	case info.Size() > maxResultSize:
		return true, fmt.Errorf("the script wrote more than %d MiB to $%s; publish less", maxResultSize>>20, f.Variable)
	}
	content, err := os.ReadFile(f.Path)
	text := strings.TrimSpace(tree.CleanText(content))
	if err != nil || text == "" {
		return false, err
	}
	if err := step.Unmarshal([]byte(text), out); err != nil {
		return true, fmt.Errorf("what the script wrote to $%s is not one %s (%s); write one, such as %s", f.Variable, f.Shape, jsonFault(text, err), f.Example)
	}
	return true, nil
}

// jsonFault says where JSON goes wrong without quoting it, as it may hold a secret that is not yet known.
func jsonFault(text string, err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		lines := slices.Collect(strings.Lines(text[:min(int(syntax.Offset), len(text))]))
		return fmt.Sprintf("line %d: %v", len(lines), syntax)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return "it is a JSON " + mismatch.Value
	}
	return err.Error()
}
