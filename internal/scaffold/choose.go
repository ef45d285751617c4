package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/step"
)

// None is the answer that takes no candidate, or no output.
const None = "none"

// Answers are what was said beforehand, and the way to ask for the rest.
type Answers struct {
	// Infra and App are paths, None, or "".
	Infra, App string
	// Outputs and Values fill the target's fields, by key.
	Outputs, Values map[string]string
	// Ask is nil if there is nobody to ask.
	Ask func(Question) (string, error)
}

// Question takes any text if it has no Choices.
type Question struct {
	Text    string
	Choices []string
	Default string
}

// Draft is a project that is yet to be written.
type Draft struct {
	Files []File
	// Notes say what was found, and what was assumed.
	Notes []string
	// Inputs and Secrets are the names of what a run must be given.
	Inputs, Secrets []string
}

// drafter makes one Draft.
type drafter struct {
	Answers
	Draft
	name         string
	provisioning *step.Provisioning
	application  *step.Application
}

func (d *drafter) notef(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// New drafts a project for what a folder has, and writes nothing.
func New(dir, dataDir string, finders []step.Finder, answers Answers) (Draft, error) {
	found, notes, err := survey(dir, dataDir)
	if err != nil {
		return Draft{}, err
	}
	d := &drafter{Answers: answers, Draft: Draft{Notes: notes}, name: slug(filepath.Base(dir))}
	infrastructure, applications := candidates(found, finders)
	if len(infrastructure)+len(applications) == 0 {
		return Draft{}, errors.New(strings.Join(append([]string{
			"found no infrastructure and no application in " + dir + "; name another folder with -C, or start from `berth init --example`"}, notes...), "\n"))
	}
	infra, err := d.choose("infrastructure", "--infra", d.Infra, infrastructure)
	if err != nil {
		return Draft{}, err
	}
	app, err := d.choose("application", "--app", d.App, applications)
	if err != nil {
		return Draft{}, err
	}
	if d.provisioning, d.application = infra.Provisioning, app.Application; d.provisioning == nil && d.application == nil {
		return Draft{}, fmt.Errorf("that leaves nothing to provision or deploy; name a folder with --infra or --app: %s",
			strings.Join(labels(slices.Concat(infrastructure, applications)), ", "))
	}
	if err := d.refuseUnknownFields(); err != nil {
		return Draft{}, err
	}
	err = d.write()
	return d.Draft, err
}

func labels(list []step.Candidate) (labels []string) {
	for _, c := range list {
		labels = append(labels, fmt.Sprintf("%s (%s)", Path(c.Path), c.What))
	}
	return labels
}

// choose returns the zero Candidate for none.
func (d *drafter) choose(role, flag, given string, all []step.Candidate) (step.Candidate, error) {
	likely := slices.DeleteFunc(slices.Clone(all), func(c step.Candidate) bool { return c.Unlikely })
	choices, at := append(labels(all), None), -1
	obvious := None
	var environments []string
	if len(likely) == 1 {
		obvious, environments = labels(likely)[0], environmentsAround(likely[0], all)
	}
	isPlain := len(likely) < 2 && environments == nil
	listed := strings.TrimRight(Indent("  ", choices...), "\n")
	switch {
	case given == None:
	case given != "":
		if at = named(all, path.Clean(given)); at < 0 {
			return step.Candidate{}, fmt.Errorf("%s: found no %s in %q; give a path from the project's folder, one of: %s", flag, role, given, strings.Join(choices, ", "))
		}
	case len(all) == 0:
		d.notef("Found no %s.", role)
	case len(all) == 1 && len(likely) == 1 && isPlain:
		at = 0
	case d.Ask != nil:
		question := Question{Text: "Which is the " + role + "?", Choices: choices}
		if isPlain {
			question.Default = obvious
		}
		answer, err := d.Ask(question)
		if err != nil {
			return step.Candidate{}, err
		}
		at = slices.Index(labels(all), answer)
	case len(likely) > 1:
		return step.Candidate{}, fmt.Errorf("several folders could be the %s; choose one with %s PATH:\n%s", role, flag, listed)
	case !isPlain:
		return step.Candidate{}, fmt.Errorf("the %s has what look like several environments (%s); choose one, or all, with %s PATH:\n%s", role, diag.Names(environments), flag, listed)
	default:
		at = slices.Index(labels(all), obvious)
		others := filter(all, func(c step.Candidate) bool { return at < 0 || c.Path != all[at].Path && !overlap(c, all[at]) })
		if len(others) > 0 {
			d.notef("Assumed that the %s is not %s; %s chooses.", role, diag.Names(labels(others)), flag)
		}
	}
	if at < 0 {
		return step.Candidate{}, nil
	}
	d.notef("The %s is %s.", role, choices[at])
	d.Notes = append(d.Notes, all[at].Notes...)
	return all[at], nil
}

// named returns the index of the candidate in a folder, or else of the one beneath it that holds all others there, or -1.
func named(all []step.Candidate, dir string) int {
	if at := slices.IndexFunc(all, func(c step.Candidate) bool { return c.Path == dir }); at >= 0 {
		return at
	}
	at := slices.IndexFunc(all, func(c step.Candidate) bool { return Within(c.Path, dir) })
	if slices.ContainsFunc(all, func(c step.Candidate) bool {
		return Within(c.Path, dir) && c.Path != all[at].Path && !overlap(c, all[at])
	}) {
		return -1
	}
	return at
}

func (d *drafter) refuseUnknownFields() error {
	var keys []string
	if d.application != nil {
		for _, field := range d.application.Fields {
			keys = append(keys, field.Key)
		}
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(d.Outputs)), slices.Sorted(maps.Keys(d.Values))) {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("the target has no field %q%s", key, cmp.Or(diag.Choices(key, keys), "; --map and --set need an application"))
		}
		if d.Outputs[key] != "" && d.Outputs[key] != None && d.Values[key] != "" {
			return fmt.Errorf("both --map and --set fill %s; give one", key)
		}
	}
	return nil
}
