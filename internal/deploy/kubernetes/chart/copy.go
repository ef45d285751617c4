package chart

import (
	"bytes"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/source"
)

// copyFolder follows symbolic links, and also writes all that it copies to a digest.
func (h *Helm) copyFolder(files source.Tree, folder, root string, digest hash.Hash) error {
	names, err := source.Files(files, folder)
	if err != nil {
		return err
	}
	var withheld []string
	for _, name := range names {
		content, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		if isPrivate(strings.TrimPrefix(name, folder+"/"), content) {
			withheld = append(withheld, name)
			continue
		}
		fmt.Fprintf(digest, "%q %d\n%s", name, len(content), content)
		copied := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(copied), 0o700); err != nil {
			return err
		}
		// Any of them may be a post-renderer.
		if err := os.WriteFile(copied, content, 0o700); err != nil {
			return err
		}
	}
	if len(withheld) > 0 {
		h.env.Logf("Leaving out of the chart, as they may hold secrets: %s", diag.Names(withheld))
	}
	return nil
}

var terraformData = regexp.MustCompile(`(\.tfvars(\.json)?|\.tfstate(\.\d+)?(\.backup)?|\.tfbackend|(^|[/.])tfplan)$`)

// isPrivate recognises Terraform's data and tools' folders. Helm would store them in the release, with every other file of a chart.
func isPrivate(name string, content []byte) bool {
	// A local backend may give its state any name.
	isState := bytes.HasPrefix(content, []byte("{")) && bytes.Contains(content, []byte(`"terraform_version":`)) && bytes.Contains(content, []byte(`"lineage":`))
	return isState || terraformData.MatchString(name) || slices.ContainsFunc(strings.Split(name, "/"), source.IsToolFolder)
}
