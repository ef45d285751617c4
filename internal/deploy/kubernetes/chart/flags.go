package chart

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/step"
)

// HelmFlag is an item of commandFlags.
type HelmFlag struct {
	At      diag.Pos `json:"-"`
	Command string   `json:"commandType" required:"true" enum:"Template,Install,Upgrade,Rollback,Uninstall,Delete,Test,Pull,Fetch,Add,Update,History,List,Version" doc:"The Helm command that takes the flags."`
	Text    string   `json:"flag,omitempty" doc:"Flags, split into words as a shell would."`
}

// Flags is a list of commandFlags.
type Flags []HelmFlag

// Check reports the flags that Helm may not be given, unless only the run can tell.
func (f Flags) Check(faults *diag.List) {
	for _, flag := range f {
		if _, err := split(flag.Text); err != nil && step.Known(flag.Text) {
			faults.Errorf(flag.At, diag.Invalid, "%v", err)
		}
	}
}

// formerNames are those that Helm 2 had for a command.
var formerNames = map[string]string{"Uninstall": "Delete", "Pull": "Fetch"}

func (f Flags) of(command string) []string {
	var texts []string
	for _, flag := range f {
		if flag.Command == command || flag.Command == formerNames[command] {
			texts = append(texts, flag.Text)
		}
	}
	return texts
}

// For returns a command's flags: a step's own if it has any, and else these.
func (f Flags) For(command string, own Flags) []string {
	if texts := own.of(command); texts != nil {
		return texts
	}
	return f.of(command)
}

// Args are words for Helm.
type Args []string

// Has reports whether one of some switches is on.
func (a Args) Has(names ...string) bool {
	return slices.ContainsFunc(a, func(word string) bool {
		name, value, _ := strings.Cut(word, "=")
		return slices.Contains(names, name) && value != "false"
	})
}

// Without leaves some switches out.
func (a Args) Without(names ...string) Args {
	return slices.DeleteFunc(slices.Clone(a), func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains(names, name)
	})
}

// WithoutValued leaves out some flags that take a value, and their values.
func (a Args) WithoutValued(names ...string) (rest Args) {
	for i := 0; i < len(a); i++ {
		switch name, _, joined := strings.Cut(a[i], "="); {
		case !slices.Contains(names, name):
			rest = append(rest, a[i])
		case !joined:
			i++
		}
	}
	return rest
}

// Unrendered is why a preview is rough if ForPreview has left something out.
const Unrendered = "a preview runs no post-renderer, so this is the chart without it"

// ForPreview leaves out the flags that would run a program of the user's.
func (a Args) ForPreview() Args { return a.WithoutValued("--post-renderer", "--post-renderer-args") }

// Value returns that of the last flag with a name, or "".
func (a Args) Value(name string) (value string) {
	for i, word := range a {
		if joined, found := strings.CutPrefix(word, name+"="); found {
			value = joined
		} else if word == name && i+1 < len(a) {
			value = a[i+1]
		}
	}
	return value
}

func split(text string) ([]string, error) {
	words, err := proc.SplitFlags(text, "--timeout 10m")
	if err != nil {
		return nil, err
	}
	for _, word := range words {
		name, _, _ := strings.Cut(word, "=")
		if reason := objection(name); reason != "" {
			return nil, fmt.Errorf("%s cannot be passed to Helm: %s", name, reason)
		}
	}
	return words, nil
}

func objection(flag string) string {
	// One-letter flags may follow -i, for --install, in the same word.
	if letters, found := strings.CutPrefix(flag, "-i"); found {
		flag = "-" + strings.TrimLeft(letters, "i")
	}
	switch {
	case flag == "--v", flag == "--vmodule", strings.HasPrefix(flag, "-v"):
		return "it would print Helm's requests, with the secrets in them; remove it"
	case flag == "--namespace", flag == "--generate-name", flag == "-g", flag == "--name-template", strings.HasPrefix(flag, "-n"),
		strings.HasPrefix(flag, "--kube") && flag != "--kube-version":
		return "the infrastructure says which cluster, namespace and release it is; set it there"
	case flag == "--username", flag == "--password":
		return "any process could read it; put the login in the connector"
	case flag == "--dry-run":
		return "the step would report a change that it did not make; remove it, or in HelmDelete, set dryRun"
	case flag == "--output", flag == "--output-dir", flag == "--destination", flag == "-d", flag == "--untardir", strings.HasPrefix(flag, "-o"):
		return "Berth reads what Helm puts out; remove it"
	}
	return ""
}

// Args splits flags into words. A value that --set takes from a secret moves to a file, and a secret
// in any other flag is refused. --debug is left out.
func (h *Helm) Args(texts ...string) (Args, error) {
	text := strings.Join(texts, " ")
	secrets := standIns(text, h.env.Hidden)
	words, err := split(secrets.hide.Replace(text))
	if err != nil {
		return nil, err
	}
	var args Args
	for i := 0; i < len(words); i++ {
		name, settings, joined := strings.Cut(words[i], "=")
		isSet := name == "--set" || name == "--set-string" || name == "--set-literal"
		switch {
		case name == "--debug":
			if (Args{words[i]}).Has(name) {
				h.withhold(name)
			}
			continue
		case !isSet && holdsSecret(words[i]):
			return nil, errors.New("a flag holds a secret, which any process could then read; only --set, --set-string and --set-literal take one, so move it to a values file")
		case !isSet || !joined && i+1 == len(words):
			args = append(args, words[i])
			continue
		case !joined:
			i++
			settings = words[i]
		}
		moved, err := h.moveSecrets(name, settings, secrets.reveal)
		if err != nil {
			return nil, err
		}
		args = append(args, moved...)
	}
	return args, nil
}

func (h *Helm) moveSecrets(flag, settings string, reveal *strings.Replacer) (Args, error) {
	if !holdsSecret(settings) {
		return Args{flag, settings}, nil
	}
	list := []string{settings}
	if flag != "--set-literal" {
		list = strings.Split(settings, ",")
	}
	var args Args
	for _, setting := range list {
		key, value, found := strings.Cut(setting, "=")
		if !found || holdsSecret(key) || flag != "--set-literal" && (strings.HasPrefix(value, "{") || strings.Contains(value, `\`)) {
			return nil, fmt.Errorf("%s holds a secret, but not as plain KEY=VALUE; move it to a values file", flag)
		}
		if !holdsSecret(value) {
			args = append(args, flag, setting)
			continue
		}
		file, err := h.put("value", reveal.Replace(value))
		if err != nil {
			return nil, err
		}
		args = append(args, "--set-file", key+"="+strings.ReplaceAll(file, ",", `\,`))
	}
	return args, nil
}

// mark brackets what stands in for a secret while flags are split. It is a character for private use.
const mark = "\ue000"

// shortestSecret is the length below which a value would be found in flags by chance.
const shortestSecret = 4

type replacers struct{ hide, reveal *strings.Replacer }

func standIns(text string, hidden []string) replacers {
	var hide, reveal []string
	for i, value := range slices.SortedFunc(slices.Values(hidden), func(a, b string) int { return len(b) - len(a) }) {
		if len(value) >= shortestSecret && strings.Contains(text, value) {
			standIn := fmt.Sprint(mark, i, mark)
			hide, reveal = append(hide, value, standIn), append(reveal, standIn, value)
		}
	}
	return replacers{strings.NewReplacer(hide...), strings.NewReplacer(reveal...)}
}

func holdsSecret(word string) bool { return strings.Contains(word, mark) }
