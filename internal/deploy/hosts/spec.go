package hosts

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/remote/session"
	"github.com/berth-cd/berth/internal/shell"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/tree"
)

// The types of unit.
const (
	scriptUnit   = "Script"
	copyUnit     = "Copy"
	downloadUnit = "DownloadArtifact"
)

type commandSpec struct {
	step.Common
	OnDelegate           bool            `json:"onDelegate" doc:"Runs the units on Berth's own machine, and not on a host."`
	Host                 string          `json:"host,omitempty" doc:"The host; by default the one that the step is repeated for."`
	EnvironmentVariables []step.Variable `json:"environmentVariables" doc:"Added to each script's environment, and usable in paths."`
	OutputVariables      []shell.Output  `json:"outputVariables" doc:"Shell variables to publish, from the last script that sets each."`
	Units                []commandUnit   `json:"commandUnits" required:"true" doc:"What to do, in order."`
	Metadata             tree.Ignored    `json:"metadata,omitzero"`
}

// Validate refuses a host that came out empty, which would send the step to that of its loop.
func (s *commandSpec) Validate(n *tree.Node, faults *diag.List) {
	if host := n.Get("host"); host.WasEvaluated() && host.IsEmpty() && !s.OnDelegate {
		faults.Errorf(host.At, diag.Invalid, "host is empty; give it a value, or remove the key to use the host that the step is repeated for")
	}
}

type commandUnit struct {
	At         diag.Pos `json:"-"`
	Identifier string   `json:"identifier,omitempty" doc:"The unit's name in the log and in errors."`
	Name       string   `json:"name,omitempty" doc:"The same, if there is no identifier."`
	Type       string   `json:"type" required:"true" enum:"Script,Copy,DownloadArtifact" doc:"What the unit does."`
	Spec       unitSpec `json:"spec" required:"true" doc:"The keys of its type."`
}

type unitSpec struct {
	Shell            string        `json:"shell,omitempty" enum:"Bash,PowerShell" doc:"Script: Bash over SSH, and PowerShell over WinRM."`
	Source           *shell.Source `json:"source,omitempty" doc:"Script: the script."`
	WorkingDirectory string        `json:"workingDirectory,omitempty" doc:"Script: the folder to run in; by default the user's home."`
	TailFiles        []tailFile    `json:"tailFiles,omitempty" doc:"Script: files in which a line must then appear."`

	SourceType        cargo  `json:"sourceType,omitempty" enum:"Artifact,Config" doc:"Copy: the service's primary artifact, or its config files."`
	DestinationPath   string `json:"destinationPath,omitempty" doc:"Copy and DownloadArtifact: the folder to put the files in, which must exist."`
	PreserveStructure bool   `json:"preserveDirectoryStructure,omitempty" doc:"Copy: gives each config file its path in its store, and not only its name."`
}

type tailFile struct {
	File    string `json:"tailFile" doc:"The file to watch."`
	Pattern string `json:"tailPattern" doc:"A regular expression that a new line of it must match."`
}

// Validate requires the keys that the unit's type calls for.
func (u *commandUnit) Validate(n *tree.Node, faults *diag.List) {
	spec := n.Get("spec")
	needed := map[string][]string{scriptUnit: {"source"}, copyUnit: {"sourceType", "destinationPath"}, downloadUnit: {"destinationPath"}}
	for _, key := range needed[u.Type] {
		if !spec.Unknown && spec.Get(key).IsEmpty() {
			faults.Errorf(spec.Where(key), diag.Required, "a %s unit has no %s; add it", u.Type, key)
		}
	}
	// Harness's editor leaves an empty row.
	u.Spec.TailFiles = slices.DeleteFunc(u.Spec.TailFiles, func(t tailFile) bool { return t == tailFile{} })
	for _, tail := range u.Spec.TailFiles {
		if _, err := regexp.Compile(tail.Pattern); err != nil && step.Known(tail.Pattern) {
			faults.Errorf(spec.Where("tailFiles"), diag.Invalid, "tailPattern: %v; put a \\ before each character that is meant as itself", err)
		} else if tail.File == "" || tail.Pattern == "" {
			faults.Errorf(spec.Where("tailFiles"), diag.Required, "an item of tailFiles needs both tailFile and tailPattern; add the other")
		}
	}
}

func (u commandUnit) label() string { return cmp.Or(u.Identifier, u.Name, u.Type) }

// cargo is what the unit puts on the host, or "".
func (u commandUnit) cargo() cargo {
	switch u.Type {
	case copyUnit:
		return u.Spec.SourceType
	case downloadUnit:
		return artifactCargo
	}
	return ""
}

func checkCommand(c step.Checker, s commandSpec) {
	shell.Declare(c, s.OutputVariables)
	setting := c.Setting()
	transport, hasHosts := session.ForDeployment(setting.DeploymentType)
	known := step.Known(c.Written("onDelegate"))
	switch {
	case s.OnDelegate || !known:
		shell.CheckEnvironment(c, s.EnvironmentVariables)
	case !hasHosts:
		c.Faults().Errorf(c.At("onDelegate"), diag.Invalid, "this stage's infrastructure has no login for hosts; set onDelegate: true")
	case s.Host == "" && !setting.Repeated:
		c.Faults().Errorf(c.At(), diag.Required, "the step has no host; give it, or a group around it, strategy: {repeat: {items: <+stage.output.hosts>}}")
	case s.Host != "":
		session.CheckHost(c, c.At("host"), s.Host)
		fallthrough
	default:
		session.CheckEnvironment(c, s.EnvironmentVariables)
	}
	for _, u := range s.Units {
		switch {
		case u.Type == scriptUnit && u.Spec.Source != nil && known:
			u.checkScript(c, s.OnDelegate, transport)
		case u.Type == scriptUnit && u.Spec.Source != nil:
			u.Spec.Source.CheckFile(c, true)
		case setting.InRollback:
		case u.cargo() == artifactCargo:
			c.ArtifactFile(u.At)
		case u.cargo() == configCargo:
			if _, err := u.placeConfig(c.ConfigFiles()); err != nil {
				c.Faults().Errorf(u.At, diag.Invalid, "%v", err)
			}
		}
	}
}

func (u commandUnit) checkScript(c step.Checker, local bool, transport session.Transport) {
	chosen := u.Spec.Shell != "" && step.Known(u.Spec.Shell)
	switch {
	case local && u.Spec.Shell == remote.PowerShell:
		c.Faults().Errorf(u.At, diag.Unsupported, "%v", errLocalPowerShell)
	case local:
		u.Spec.Source.Check(c, true)
	case chosen && u.Spec.Shell != transport.Shell:
		c.Faults().Errorf(u.At, diag.Invalid, "a stage of type %s runs %s scripts, and this one is for %s; change its shell", transport.Deployment, transport.Shell, u.Spec.Shell)
	default:
		u.Spec.Source.CheckFile(c, true)
	}
}
