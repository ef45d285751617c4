package scaffold

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/berth-cd/berth/internal/expr"
)

var (
	plainText = regexp.MustCompile(`^(?:[A-Za-z_]|\./)[\w./-]*$|^<\+[\w.]+>$`)
	// otherThanText is what YAML 1.1 reads as a boolean or as null.
	otherThanText = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	word          = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	bracketed     = regexp.MustCompile(`^[\pL\pN_./ -]+$`)
)

// Quote returns the YAML for a text, which must be UTF-8. It is one line, and may stand anywhere.
func Quote(text string) string {
	if plainText.MatchString(text) && !slices.Contains(otherThanText, strings.ToLower(text)) {
		return text
	}
	// YAML has all of Go's escapes.
	return strconv.Quote(text)
}

// Path returns the YAML for a path in the project.
func Path(name string) string {
	if name == "." {
		return "./"
	}
	// A store trims its paths.
	if strings.TrimSpace(name) != name {
		name += "/"
	}
	return Quote("./" + name)
}

// Paths returns the YAML for a list of them.
func Paths(names ...string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, Path(name))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// canName reports whether a store can name a path: it splits at commas, and evaluates expressions.
func canName(name string) bool {
	return utf8.ValidString(name) && !strings.Contains(name, ",") && !strings.Contains(name, "${") && !expr.Contains(name)
}

// Indent puts a prefix before each line, and ends the last.
func Indent(prefix string, lines ...string) string {
	var text strings.Builder
	for _, part := range lines {
		for line := range strings.Lines(part) {
			text.WriteString(prefix + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	return text.String()
}

// reference returns the expression for an output, or false if its name is too odd for one.
func reference(output []string) (string, bool) {
	text := "<+provisioner"
	for _, name := range output {
		switch {
		case word.MatchString(name):
			text += "." + name
		case bracketed.MatchString(name):
			text += `["` + name + `"]`
		default:
			return "", false
		}
	}
	return text + ">", true
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// slug makes of a folder's name one that any platform takes.
func slug(folder string) string {
	const longest = 40
	name := strings.TrimLeft(notInName.ReplaceAllString(strings.ToLower(folder), "-"), "0123456789-")
	if name = strings.TrimRight(name[:min(len(name), longest)], "-"); name == "" {
		return "app"
	}
	return name
}
