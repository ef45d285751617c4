package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-cd/berth/internal/step"
)

// commonCommands are described in README.md.
func commonCommands() commands {
	return commands{
		"berth":    command(1, berthCommand),
		"start":    command(2, startCommand),
		"signal":   command(2, signalCommand),
		"finish":   command(2, finishCommand),
		"await":    command(1, awaitCommand),
		"field":    command(2, fieldCommand),
		"setfield": command(2, func(ts *testscript.TestScript, args []string) { ts.Setenv(args[0], jsonField(ts, args[1])) }),
		"trace":    command(0, traceCommand),
		"traceset": command(0, traceSetCommand),
		"content":  command(2, contentCommand),
		"replace":  command(3, replaceCommand),
		"expand":   command(1, expandCommand),
		"unseen":   command(1, unseenCommand),
	}
}

// command makes a script command that takes at least that many arguments and cannot be negated.
func command(least int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes at least %d arguments, and no !", least)
		}
		run(ts, args)
	}
}

func awaitCommand(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile(strings.Join(args[1:], " "))
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if content, err := os.ReadFile(ts.MkAbs(args[0])); err == nil && pattern.Match(content) {
			return
		}
	}
	ts.Fatalf("%s never came to match %q:\n%s", args[0], pattern, ts.ReadFile(args[0]))
}

// jsonField follows a dotted path through the JSON on stdout. In a list, a segment is a position,
// "#" for the length, or the end of the "path" of an item. Strings come without their quotes.
func jsonField(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(step.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for segment := range strings.SplitSeq(path, ".") {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[segment]
		case []any:
			value, found = listItem(parent, segment)
		}
		if !found {
			ts.Fatalf("the JSON has no %s at %s", segment, path)
		}
	}
	if text, isText := value.(string); isText {
		return text
	}
	encoded, err := json.Marshal(value)
	ts.Check(err)
	return string(encoded)
}

func listItem(list []any, segment string) (any, bool) {
	if segment == "#" {
		return len(list), true
	}
	at, err := strconv.Atoi(segment)
	if err != nil {
		at = slices.IndexFunc(list, func(item any) bool {
			object, _ := item.(map[string]any)
			path, _ := object["path"].(string)
			return strings.HasSuffix("/"+path, "/"+segment)
		})
	}
	if at < 0 || at >= len(list) {
		return nil, false
	}
	return list[at], true
}

func fieldCommand(ts *testscript.TestScript, args []string) {
	if got := jsonField(ts, args[0]); got != args[1] {
		ts.Fatalf("%s is %q, want %q", args[0], got, args[1])
	}
}

func traceCommand(ts *testscript.TestScript, want []string) {
	if got := takeTrace(ts); !slices.Equal(got, want) {
		ts.Fatalf("the trace is %q, want %q", got, want)
	}
}

// traceSetCommand is traceCommand for steps that run side by side.
func traceSetCommand(ts *testscript.TestScript, want []string) {
	if got := takeTrace(ts); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		ts.Fatalf("the trace is %q, want %q in any order", got, want)
	}
}

func takeTrace(ts *testscript.TestScript) (lines []string) {
	file := filepath.Join(ts.Getenv("OUT"), "trace")
	content, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		ts.Check(errors.Join(err, os.Remove(file)))
	}
	for line := range strings.Lines(string(content)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func contentCommand(ts *testscript.TestScript, args []string) {
	if got := strings.TrimSuffix(ts.ReadFile(args[0]), "\n"); got != args[1] {
		ts.Fatalf("%s holds %q, want %q", args[0], got, args[1])
	}
}

func replaceCommand(ts *testscript.TestScript, args []string) {
	content := ts.ReadFile(args[0])
	if !strings.Contains(content, args[1]) {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, args[1], args[2])), 0o644))
}

func expandCommand(ts *testscript.TestScript, files []string) {
	reference := regexp.MustCompile(`\$\{[A-Z][A-Z0-9_]*\}`)
	for _, file := range files {
		expanded := reference.ReplaceAllStringFunc(ts.ReadFile(file), func(written string) string {
			if value := ts.Getenv(strings.Trim(written, "${}")); value != "" {
				return value
			}
			return written
		})
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(expanded), 0o644))
	}
}

func unseenCommand(ts *testscript.TestScript, args []string) {
	for _, output := range stateOf(ts).shown {
		if strings.Contains(output, args[0]) {
			ts.Fatalf("Berth printed %q:\n%s", args[0], output)
		}
	}
	ts.Check(filepath.WalkDir(ts.Getenv("BERTH_HOME"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(args[0])) {
			ts.Fatalf("%s holds %q", path, args[0])
		}
		return err
	}))
}
