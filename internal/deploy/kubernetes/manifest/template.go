package manifest

import (
	"errors"
	"strconv"
	"strings"
	"text/template"

	"github.com/berth-cd/berth/internal/diag"
)

// File is a template, by its path in its store.
type File struct{ Name, Text string }

// Templates is a set of files that share their `define` blocks.
type Templates struct {
	set *template.Template
	// outputs are the files that yield objects.
	outputs []File
	// reads are the values that the outputs write whatever the other values are.
	reads []read
	// mutates and varies say that some file may change .Values, or depend on time or chance.
	mutates, varies bool
}

// Compile parses templates, and returns a fault for each file that has one.
func Compile(files []File) (*Templates, []*Fault) {
	t := &Templates{set: template.New("").Funcs(functions())}
	var faults []*Fault
	for _, file := range files {
		if _, err := t.set.New(file.Name).Parse(file.Text); err != nil {
			faults = append(faults, syntaxFault(file.Name, err))
		}
		if !file.IsHelper() {
			t.outputs = append(t.outputs, file)
		}
		t.mutates = t.mutates || mutating.MatchString(file.Text)
		t.varies = t.varies || varying.MatchString(file.Text)
	}
	for _, file := range t.outputs {
		t.reads = append(t.reads, certainReads(t.set.Lookup(file.Name))...)
	}
	for _, defined := range t.set.Templates() {
		if defined.Tree != nil {
			guard{defined.Tree}.list(defined.Root)
		}
	}
	return t, faults
}

func syntaxFault(file string, err error) *Fault {
	number, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "+file+":"), ": ")
	line, _ := strconv.Atoi(number)
	return &Fault{diag.Pos{File: file, Line: line}, "this is not a valid Go template: " + cause}
}

// Render returns the objects of all files, in the order written.
func (t *Templates) Render(values Values) ([]*Object, error) {
	var objects []*Object
	for _, file := range t.outputs {
		text, err := t.execute(file.Name, values)
		if err != nil {
			return nil, err
		}
		found, err := Parse(file.Name, text)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func (t *Templates) execute(file string, values Values) (string, error) {
	var text strings.Builder
	if err := t.set.ExecuteTemplate(&text, file, map[string]any{"Values": map[string]any(values)}); err != nil {
		if missing, ok := errors.AsType[*missingError](err); ok {
			return "", missing
		}
		return "", errors.New(strings.TrimPrefix(err.Error(), "template: "))
	}
	return text.String(), nil
}
