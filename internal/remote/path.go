package remote

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

var (
	unixVariable    = regexp.MustCompile(`^~(/|$)|\$\{[A-Za-z_]\w*\}|\$[A-Za-z_]\w*`)
	windowsVariable = regexp.MustCompile(`^~([/\\]|$)|%[A-Za-z_][\w()]*%|(?i)\$\{env:[\w()]+\}|\$env:\w+|\$\{\w+\}|\$[A-Za-z_]\w*`)
	windowsRooted   = regexp.MustCompile(`^([A-Za-z]:|[/\\])`)
)

// Locate returns the absolute path that a user means. A leading ~ is the home, and a variable that is
// set, by env or else on the host, gives its value. All else is text, and so is each value.
func (s System) Locate(written string, env []string) string {
	pattern := unixVariable
	if s.Windows {
		pattern = windowsVariable
	}
	located := pattern.ReplaceAllStringFunc(written, func(match string) string {
		if rest, isHome := strings.CutPrefix(match, "~"); isHome {
			return s.Home + rest
		}
		if value, set := s.lookUp(strings.Trim(match, "${}%"), env); set {
			return value
		}
		return match
	})
	if s.Windows && windowsRooted.MatchString(located) || path.IsAbs(located) {
		return located
	}
	return s.Join(cmp.Or(s.Start, s.Home), located)
}

func (s System) lookUp(name string, env []string) (value string, set bool) {
	fold := func(text string) string { return text }
	if s.Windows {
		fold = strings.ToUpper
		if name = strings.TrimPrefix(fold(name), "ENV:"); name == "HOME" {
			value, set = s.Home, true
		}
	}
	if own, has := s.Environment[name]; has {
		value, set = own, true
	}
	for _, entry := range env {
		if key, given, _ := strings.Cut(entry, "="); fold(key) == name {
			value, set = given, true
		}
	}
	// An empty value would turn $APP/bin into /bin.
	return value, set && value != ""
}

// Join puts a slash-separated path beneath a folder.
func (s System) Join(dir, name string) string {
	separator := "/"
	if s.Windows && strings.Contains(dir, `\`) {
		separator, name = `\`, strings.ReplaceAll(name, "/", `\`)
	}
	if name == "" {
		return dir
	}
	return strings.TrimRight(dir, separator) + separator + name
}
