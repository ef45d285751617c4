package session

import (
	"context"
	"fmt"
	"io"

	"github.com/berth-cd/berth/internal/remote"
)

var makeDirScripts = map[string]string{
	remote.Bash: `[ -d "$BERTH_DIR" ] || mkdir -- "$BERTH_DIR"`,
	remote.PowerShell: `$parent = [IO.Path]::GetDirectoryName($env:BERTH_DIR)
if (-not [IO.Directory]::Exists($parent)) { throw "there is no folder $parent" }
[void][IO.Directory]::CreateDirectory($env:BERTH_DIR)`,
}

// MakeDir makes a folder, unless it exists, in one that does.
func (s *Session) MakeDir(ctx context.Context, path string) error {
	var complaint lastLine
	shell := s.Transport.Shell
	exit, err := s.Run(ctx, remote.Script{Shell: shell, Text: makeDirScripts[shell], Env: []string{"BERTH_DIR=" + path}, Stdout: io.Discard, Stderr: &complaint})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("making the folder %s: %s", path, complaint.String())
	}
	return err
}
