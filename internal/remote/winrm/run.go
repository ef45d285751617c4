package winrm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

var errCapturedTooMuch = fmt.Errorf("the output variables are larger than the limit of %d KiB together; write large values to a file", remote.MaxCaptured>>10)

func (c *connection) Run(ctx context.Context, script remote.Script) (remote.Exit, error) {
	fields, err := scriptFields(script)
	if err != nil {
		return remote.Exit{}, err
	}
	fields, o, err := c.perform(ctx, job{program: "run", fields: fields, profile: !c.noProfile, stdout: script.Stdout, stderr: script.Stderr})
	switch {
	case errors.Is(err, errReplyTooLarge):
		return remote.Exit{}, errCapturedTooMuch
	case err != nil && o.started && step.FailureOf(err).Class == step.Connectivity:
		return remote.Exit{}, fmt.Errorf("%w; the script may have run in part", err)
	case err != nil:
		return remote.Exit{}, explain(err, "cannot start the script in "+cmp.Or(script.Dir, "the user's home"))
	}
	if len(fields) == 0 { // PowerShell was killed, or the script ended its process.
		return remote.Exit{Code: o.code}, nil
	}
	lastProgram, variables := fields[0], fields[1:]
	if o.code == 0 && lastProgram != "0" && lastProgram != "" {
		fmt.Fprintf(orDiscard(script.Stderr), "warning: the script succeeded, but the last program that it ran exited with %s; to fail the step on that, end the script with: exit $LASTEXITCODE\n", lastProgram)
	}
	exit, size := remote.Exit{Code: o.code}, 0
	for name, value := range pairs(variables) {
		if exit.Variables == nil {
			exit.Variables = map[string]string{}
		}
		exit.Variables[name], size = value, size+len(value)
	}
	if size > remote.MaxCaptured {
		return remote.Exit{}, errCapturedTooMuch
	}
	return exit, nil
}

func scriptFields(script remote.Script) ([]string, error) {
	if script.Shell != remote.PowerShell {
		return nil, fmt.Errorf("WinRM cannot run a %s script; set shell to PowerShell", script.Shell)
	}
	if err := cmp.Or(refuseUnlessText("the script", script.Text), refuseUnlessText("the working folder", script.Dir)); err != nil {
		return nil, err
	}
	fields := []string{script.Dir, strconv.Itoa(len(script.Env))}
	for _, variable := range script.Env {
		name, value, _ := strings.Cut(variable, "=")
		if name == "" {
			return nil, errors.New("an environment variable has no name; give it one")
		}
		if err := refuseUnlessText(fmt.Sprintf("the environment variable %q", name), variable); err != nil {
			return nil, err
		}
		fields = append(fields, name, value)
	}
	fields = append(append(fields, strconv.Itoa(len(script.Capture))), script.Capture...)
	return append(fields, script.Text), nil
}
