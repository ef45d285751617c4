package terragrunt

import (
	"path"

	"github.com/berth-cd/berth/internal/source"
)

// ModuleFolders returns the folders of the store that the units at or, with all, beneath a folder are known to take their modules from.
func ModuleFolders(files source.Tree, dir string, all bool) (folders []string) {
	units, _, _ := Inspect(files, dir, all)
	for _, unit := range units {
		folders = append(folders, unit)
		if r := (&outputsReader{files: files, unit: unit}); r.read(path.Join(unit, ConfigFile), true) && r.source != "" {
			folders = append(folders, r.source)
		}
	}
	return folders
}
