package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-cd/berth/examples"
)

// File is one to write, by its path in the project.
type File struct{ Name, Text string }

// outsideCheckout words the example's README for a folder of its own.
var outsideCheckout = strings.NewReplacer(
	"go run ./cmd/berth", "berth", " -C examples/site", "", "examples/site/", "", "From the repository's root", "In this folder",
)

// Example drafts the README's first example.
func Example() (draft Draft, err error) {
	const top = "site"
	draft.Notes = []string{"The example needs Go and bash on the PATH: its scripts build a small server."}
	err = fs.WalkDir(examples.Site, top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := examples.Site.ReadFile(name)
		file := File{strings.TrimPrefix(name, top+"/"), string(content)}
		if file.Name == "README.md" {
			file.Text = outsideCheckout.Replace(file.Text)
		}
		draft.Files = append(draft.Files, file)
		return err
	})
	return draft, err
}

// Write creates all the files, with their folders, or none. It changes nothing that exists, and undo
// removes only what it created.
func Write(dir string, files []File) (undo func() error, err error) {
	var made creations
	for _, file := range files {
		if err = made.file(filepath.Join(dir, file.Name), file.Text); err != nil {
			return nil, errors.Join(err, made.remove())
		}
	}
	return made.remove, nil
}

// creations are paths, the oldest first.
type creations []string

func (c *creations) file(name, text string) error {
	if err := c.folder(filepath.Dir(name)); err != nil {
		return err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, so nothing was written; move it away, or name another folder with -C", name)
	} else if err != nil {
		return err
	}
	*c = append(*c, name)
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

func (c *creations) folder(name string) error {
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := c.folder(filepath.Dir(name)); err != nil {
		return err
	}
	if err := os.Mkdir(name, 0o755); err != nil {
		return err
	}
	*c = append(*c, name)
	return nil
}

func (c creations) remove() (err error) {
	for _, name := range slices.Backward(c) {
		err = errors.Join(err, os.Remove(name))
	}
	return err
}
