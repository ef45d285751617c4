package shell

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/step"
)

// access is what the stage's infrastructure offers a script. The zero value offers nothing.
type access struct {
	variables map[string]string
	// fault is why the variables lead nowhere. The script runs all the same, as it may not need them.
	fault *step.Failure
}

func accessTo(ctx context.Context, env *step.Env) access {
	if env.Infrastructure.ForScripts == nil {
		return access{}
	}
	variables, err := env.Infrastructure.ForScripts(ctx, env)
	a := access{variables, step.FailureOf(err)}
	if a.fault != nil {
		env.Logf("warning: %s", a.explanation())
	}
	return a
}

func (a access) names() []string { return slices.Sorted(maps.Keys(a.variables)) }

func (a access) explanation() string {
	return strings.Join(a.names(), " and ") + " cannot be used: " + a.fault.Message
}

// inScript fills in ${NAME} as Harness does, even within single quotes. A value that Bash would
// read as more than a word is left for Bash to expand.
func (a access) inScript(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./+@:"
	for name, value := range a.variables {
		if strings.Trim(value, plain) == "" {
			text = strings.ReplaceAll(text, "${"+name+"}", value)
		}
	}
	return text
}

// inEnvironment fills in ${NAME} in the step's own variables, and adds those that it does not set itself.
func (a access) inEnvironment(own []string) []string {
	var offered []string
	own = slices.Clone(own)
	for name, value := range a.variables {
		offered = append(offered, name+"="+value)
		for i := range own {
			own[i] = strings.ReplaceAll(own[i], "${"+name+"}", value)
		}
	}
	return append(offered, own...)
}

// blame gives the failure of a script that names a useless variable the cause, and its class.
func (a access) blame(s Script, err error) error {
	if a.fault == nil {
		return err
	}
	written := s.Text.String()
	for _, variable := range s.Environment {
		written += "\n" + variable.Value.String()
	}
	if !slices.ContainsFunc(a.names(), func(name string) bool { return strings.Contains(written, name) }) {
		return err
	}
	return step.Fail(a.fault.Class, "%s; %w", a.explanation(), err)
}
