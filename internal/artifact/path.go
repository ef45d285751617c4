package artifact

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// longestName leaves room, within the 255 bytes of most file systems, for a temporary name's additions.
const longestName = 200

var deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)

// CleanPath joins parts into a path with no slash at either end. It refuses one that a server could read
// as leading out of its repository.
func CleanPath(parts ...string) (string, error) {
	whole := strings.Join(parts, "/")
	elements := slices.DeleteFunc(strings.Split(whole, "/"), func(element string) bool { return element == "" || element == "." })
	// Java's servers read "..;x" as "..".
	leaves := func(element string) bool { return element == ".." || strings.HasPrefix(element, "..;") }
	if slices.ContainsFunc(elements, leaves) || strings.ContainsFunc(whole, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return "", fmt.Errorf(`%q has "..", a backslash or a control character; write a plain path with slashes`, whole)
	}
	return strings.Join(elements, "/"), nil
}

func escapePath(path string) string {
	elements := strings.Split(path, "/")
	for i, element := range elements {
		// Some servers read a plus as a space even here.
		elements[i] = strings.ReplaceAll(url.PathEscape(element), "+", "%2B")
	}
	return strings.Join(elements, "/")
}

// FileName returns the last element of a path as a name that is safe on Unix and on Windows. What either
// forbids becomes an underscore, and a name that is too long loses its start.
func FileName(path string) string {
	path = strings.TrimRight(path, "/")
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == utf8.RuneError || strings.ContainsRune(`<>:"\|?*`, r) {
			return '_'
		}
		return r
	}, path[strings.LastIndex(path, "/")+1:])
	if len(name) > longestName {
		name = strings.ToValidUTF8(name[len(name)-longestName:], "")
	}
	// Windows drops dots and spaces from the end.
	kept := strings.TrimRight(name, ". ")
	if name = kept + strings.Repeat("_", len(name)-len(kept)); name == "" || deviceName.MatchString(name) {
		return "_" + name
	}
	return name
}
