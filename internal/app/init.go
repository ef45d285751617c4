package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth-cd/berth/internal/catalog"
	"github.com/berth-cd/berth/internal/check"
	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/scaffold"
	"github.com/berth-cd/berth/internal/spec"
)

// NewProject is what Init wrote. Its JSON is public: fields may only be added.
type NewProject struct {
	Dir   string   `json:"dir"`
	Files []string `json:"files"`
	// Notes say what was found, and what was assumed.
	Notes []string `json:"notes"`
	// Inputs and Secrets are the names of what a run must be given.
	Inputs      []string  `json:"inputs"`
	Secrets     []string  `json:"secrets"`
	Diagnostics diag.List `json:"diagnostics"`
}

// Init writes a project around what a folder has, or with example, the first example, for which it
// makes the folder if need be. It touches no data. If the Diagnostics have errors, it has written nothing.
func Init(ctx context.Context, dir string, example bool, answers scaffold.Answers) (NewProject, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return NewProject{}, err
	}
	a, dataDir := &App{Dir: dir, Catalog: catalog.New()}, os.Getenv("BERTH_HOME")
	switch info, err := os.Stat(dir); {
	case example && errors.Is(err, fs.ErrNotExist):
	case err != nil || !info.IsDir():
		return NewProject{}, fmt.Errorf("%s is not a folder; name the project's folder with -C", dir)
	default:
		if err := refusePipelines(dir, dataDir); err != nil {
			return NewProject{}, err
		}
	}
	var draft scaffold.Draft
	if example {
		draft, err = scaffold.Example()
	} else {
		draft, err = scaffold.New(dir, dataDir, a.Catalog.Finders, answers)
	}
	if err != nil {
		return NewProject{}, err
	}
	undo, err := scaffold.Write(dir, draft.Files)
	if err != nil {
		return NewProject{}, err
	}
	created := NewProject{
		Dir: dir, Files: []string{}, Notes: append([]string{}, draft.Notes...),
		Inputs: append([]string{}, draft.Inputs...), Secrets: append([]string{}, draft.Secrets...),
	}
	if created.Diagnostics, err = a.checkNew(ctx, dataDir); err != nil || created.Diagnostics.HasErrors() {
		return created, errors.Join(err, undo())
	}
	for _, file := range draft.Files {
		created.Files = append(created.Files, file.Name)
	}
	return created, nil
}

func refusePipelines(dir, dataDir string) error {
	project, err := spec.Load(dir, dataDir)
	if err != nil {
		return err
	}
	if pipelines := project.Pipelines(); len(pipelines) > 0 {
		return fmt.Errorf("%s already has a pipeline, in %s; check it with `berth validate`, or name another folder with -C", dir, pipelines[0].At.File)
	}
	return nil
}

// checkNew returns the faults of a new project. A tool or a secret that the machine lacks is none of its own.
func (a *App) checkNew(ctx context.Context, dataDir string) (diag.List, error) {
	project, err := spec.Load(a.Dir, dataDir)
	if err != nil {
		return nil, err
	}
	entity, faults := project.Pipeline("")
	if entity == nil {
		return faults, nil
	}
	_, findings, err := a.check(ctx, project, entity, Request{Inputs: spec.Inputs{Partial: true}}, check.Options{})
	for _, fault := range findings.Faults {
		if fault.Code == diag.Binary {
			fault.Severity = diag.Warning
		}
		if fault.Code != diag.Secret {
			faults = append(faults, fault)
		}
	}
	return faults.Sorted(), err
}
