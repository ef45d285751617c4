package step

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/berth-cd/berth/internal/proc"
)

// toolTimeout allows for a large program on a cold disk.
const toolTimeout = 30 * time.Second

// Tool is a program of the user's that Berth runs.
type Tool struct {
	Name string
	// Find returns the program that steps would run. If it is nil, that is Name on the PATH.
	Find func() (string, error)
	// Args have it print its version on the first line.
	Args []string
	// Least is the oldest version that works, as in "1.4", or "" for any.
	Least string
	// Accept, unless it is nil, has a further say on a version that is new enough.
	Accept func(ctx context.Context, env *Env, version string) error
}

// Bash runs scripts, for several platforms.
var Bash = Tool{Name: "bash", Args: []string{"--version"}}

// Need is that the tool is there, runs, and is new enough.
func (t Tool) Need() Need {
	return Need{Area: ToolArea, Name: t.Name, Timeout: toolTimeout, Probe: t.probe}
}

// Version runs the tool. The version is "" if it tells none.
func (t Tool) Version(ctx context.Context, env *Env) (path, version string, err error) {
	path, err = proc.LookPath(t.Name)
	if t.Find != nil {
		path, err = t.Find()
	} else if err != nil {
		err = fmt.Errorf("there is no program %q; install it, and put it on the PATH", t.Name)
	}
	if err != nil {
		return "", "", err
	}
	// Terraform would otherwise ask its maker for news.
	printed, err := proc.Output(ctx, proc.Command{Path: path, Args: t.Args, Dir: env.Dir, Env: proc.Environ("CHECKPOINT_DISABLE=1")}, nil)
	if err != nil {
		return "", "", fmt.Errorf("%s does not run; install it again: %w", path, err)
	}
	return path, versionIn(string(printed)), nil
}

func (t Tool) probe(ctx context.Context, env *Env) (string, error) {
	switch path, version, err := t.Version(ctx, env); {
	case err != nil:
		return "", err
	case version == "" && t.Least == "":
		return path, nil
	case version == "":
		return "", Doubt(fmt.Sprintf("%s runs, but does not tell its version; make sure that it is %s or later", path, t.Least))
	case t.Least != "" && semver.Compare("v"+version, "v"+t.Least) < 0:
		return "", fmt.Errorf("%s is version %s; install %s or later", path, version, t.Least)
	case t.Accept != nil:
		return version + " at " + path, t.Accept(ctx, env, version)
	default:
		return version + " at " + path, nil
	}
}

var versionNumber = regexp.MustCompile(`(?:^|[\sv])((?:0|[1-9]\d*)(?:\.(?:0|[1-9]\d*)){1,2})\b`)

// versionIn returns the first version on the first line, or "".
func versionIn(printed string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(printed), "\n")
	if found := versionNumber.FindStringSubmatch(line); found != nil {
		return found[1]
	}
	return ""
}
