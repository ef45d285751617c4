package session

import (
	"regexp"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/step"
)

var startsAtHome = regexp.MustCompile(`^(\$HOME\b|\$\{HOME\}|(?i:%USERPROFILE%|\$env:USERPROFILE\b))`)

// ForDeployment returns the transport of a deployment type, if it has one.
func ForDeployment(name string) (Transport, bool) {
	if name == WinRM.Deployment {
		return WinRM, true
	}
	return SSH, name == SSH.Deployment
}

// ForShell returns the transport that runs a shell's scripts.
func ForShell(name string) Transport {
	if name == remote.PowerShell {
		return WinRM
	}
	return SSH
}

// CheckHost checks a host that is written out.
func CheckHost(c step.Checker, at diag.Pos, written string) {
	if _, err := ParseAddress(written); err != nil && step.Known(written) {
		c.Faults().Errorf(at, diag.Invalid, "%v", err)
	}
}

// CheckEnvironment checks variables that are to be set on a host.
func CheckEnvironment(c step.Checker, variables []step.Variable) {
	step.CheckVariables(c, variables)
	for _, variable := range variables {
		if step.Known(variable.Name) && !shell.IsVariableName(variable.Name) {
			c.Faults().Errorf(variable.At, diag.Invalid, "%q cannot name an environment variable on a host; use letters, digits and underscores", variable.Name)
		}
		if home := startsAtHome.FindString(variable.Value.String()); home != "" {
			c.Faults().Warnf(variable.At, diag.Invalid, "the value of %s reaches the host as text, so %s in it is not expanded; give the whole path, or one that is relative to the home", variable.Name, home)
		}
	}
}
