package e2e

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
)

const (
	terminalPipeline = `
pipeline:
  identifier: release
  variables:
    - {name: size, type: String, value: "<+input>.allowedValues(small,large)"}
  stages:
    - stage:
        identifier: main
        type: Custom
        spec:
          execution:
            steps:
              - step:
                  identifier: build
                  type: ShellScript
                  spec:
                    source:
                      type: Inline
                      spec:
                        script: |
                          echo "building <+pipeline.variables.size>"
                          while [ -e "$HOME/hold" ]; do sleep 0.02; done
              - step:
                  identifier: gate
                  type: HarnessApproval
                  spec: {approvalMessage: "Ship it?", approverInputs: [{name: ticket, required: true}]}
`
	decisionPrompt = "[later]: "
	ctrlC          = "\x03"
)

// desk is a person with a project and a terminal.
type desk struct {
	*testing.T
	project, home string
	keyboard      *os.File
	berth         *exec.Cmd
	// shown is all that Berth has written to the terminal, and unread the end of it that see has not passed.
	shown, unread string
	output        chan string
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{T: t, project: t.TempDir(), home: t.TempDir()}
	d.must(os.WriteFile(filepath.Join(d.project, "berth.yaml"), []byte(terminalPipeline), 0o600))
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// hold keeps the step build running until it is released.
func (d *desk) hold() (release func()) {
	mark := filepath.Join(d.home, "hold")
	d.must(os.WriteFile(mark, nil, 0o600))
	return func() { d.must(os.Remove(mark)) }
}

func (d *desk) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(d.Context(), 2*time.Minute)
	d.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir = d.project
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.home, "BERTH_HOME=" + filepath.Join(d.home, "data"), "TERM=xterm"}
	return cmd
}

// start runs cmd with a new terminal as its controlling one, and as each stream that it lacks.
func (d *desk) start(cmd *exec.Cmd) {
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 120})
	d.must(err)
	d.Cleanup(func() { _ = keyboard.Close() })
	output := make(chan string, 1<<12)
	d.keyboard, d.berth, d.output = keyboard, cmd, output
	go func() {
		defer close(output)
		for buffer := make([]byte, 4096); ; {
			n, err := keyboard.Read(buffer)
			output <- string(buffer[:n])
			if err != nil {
				return
			}
		}
	}()
}

func (d *desk) read() bool {
	text, open := <-d.output
	d.shown, d.unread = d.shown+text, d.unread+text
	return open
}

// see waits for text, which must come after what was seen before.
func (d *desk) see(text string) {
	d.Helper()
	for !strings.Contains(d.unread, text) {
		if !d.read() {
			d.Fatalf("never saw %q in:\n%s", text, d.shown)
		}
	}
	_, d.unread, _ = strings.Cut(d.unread, text)
}

func (d *desk) press(keys string) {
	_, err := io.WriteString(d.keyboard, keys)
	d.must(err)
}

func (d *desk) answer(question, keys string) {
	d.Helper()
	d.see(question)
	d.press(keys)
}

func (d *desk) exits(code int) {
	d.Helper()
	for d.read() {
	}
	if err := d.berth.Wait(); d.berth.ProcessState.ExitCode() != code {
		d.Fatalf("got %v, want exit code %d, after:\n%s", err, code, d.shown)
	}
}

func (d *desk) mode() term.State {
	state, err := term.GetState(int(d.keyboard.Fd()))
	d.must(err)
	return *state
}

func TestTerminalAsksForInputsAndApproval(t *testing.T) {
	d := newDesk(t)
	release := d.hold()
	d.start(d.command("run"))
	d.answer("Choose one: ", "huge\n")
	d.see("not one of the allowed values")
	d.see("Choose one: ")
	before := d.mode()
	d.press("2\n")
	d.see("building large")
	release()
	d.see("Ship it?")
	d.answer(decisionPrompt, "approve\n")
	d.answer("ticket", "\n")
	d.see("ticket needs a value")
	d.see("ticket")
	if d.mode() != before {
		t.Error("the live tree did not restore the terminal's mode")
	}
	d.press("OPS-7\n")
	d.see("approved by")
	d.exits(0)
	if shown, _ := d.command("show", "last").Output(); !strings.Contains(string(shown), `ticket = "OPS-7"`) {
		t.Errorf("the approver's input is not in:\n%s", shown)
	}
}

func TestTerminalDecisions(t *testing.T) {
	for name, test := range map[string]struct {
		keys, want string
		code       int
	}{
		"reject":  {"r\n", "rejected by", 1},
		"later":   {"later\n", "berth approve", 4},
		"default": {"\n", "berth approve", 4},
		"Ctrl-C":  {ctrlC, "berth approve", 4},
		"Ctrl-D":  {"\x04", "berth approve", 4},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			release := d.hold()
			d.start(d.command("run", "--var", "size=small"))
			d.answer("building small", "approve\nOPS-7\na") // Type-ahead is no answer.
			release()
			d.answer(decisionPrompt, test.keys)
			d.see(test.want)
			d.exits(test.code)
		})
	}
}

func TestTerminalQuestionAnsweredElsewhere(t *testing.T) {
	d := newDesk(t)
	d.start(d.command("run", "--var", "size=small"))
	d.see(decisionPrompt)
	d.must(d.command("approve", "last", "--input", "ticket=OPS-7").Run())
	d.press("reject\n")
	d.see("settled elsewhere")
	d.exits(0)
}

func TestTerminalInterruptAborts(t *testing.T) {
	d := newDesk(t)
	defer d.hold()()
	d.start(d.command("run"))
	d.answer("Choose one: ", ctrlC)
	d.exits(130)

	d.start(d.command("run", "--var", "size=small"))
	d.answer("building small", ctrlC)
	d.see("Aborting.")
	d.exits(130)
}

func TestTerminalIsNotAskedWhenOutputIsPiped(t *testing.T) {
	d := newDesk(t)
	for code, args := range map[int][]string{2: {"run"}, 4: {"run", "--var", "size=small"}} {
		var piped strings.Builder
		cmd := d.command(args...)
		cmd.Stdout, cmd.Stderr = &piped, &piped
		d.start(cmd)
		d.exits(code)
		if strings.Contains(piped.String(), "\x1b") {
			t.Errorf("escape codes in %q", &piped)
		}
	}
}

func TestTerminalSettings(t *testing.T) {
	for setting, unwanted := range map[string]string{"NO_COLOR=1": `\x1b\[[0-9;]*m`, "TERM=dumb": `\x1b`} {
		t.Run(setting, func(t *testing.T) {
			d := newDesk(t)
			cmd := d.command("run", "--var", "size=small")
			cmd.Env = append(cmd.Env, setting)
			d.start(cmd)
			d.answer(decisionPrompt, "r\n")
			d.exits(1)
			if regexp.MustCompile(unwanted).MatchString(d.shown) {
				t.Errorf("%s in %q", unwanted, d.shown)
			}
		})
	}
}

func TestTerminalConfirmsAnUndoAndADestroy(t *testing.T) {
	d := newDesk(t)
	writeFiles(t, d.project, map[string]string{"berth.yaml": `
pipeline:
  identifier: release
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: shop}
          environment: {environmentRef: live, infrastructureDefinitions: [{identifier: site}]}
          execution:
            steps: [{step: {identifier: deploy, type: ShellScript, spec: {source: {type: Inline, spec: {script: "true"}}}}}]
            rollbackSteps: [{step: {identifier: back, type: ShellScript, spec: {source: {type: Inline, spec: {script: echo went back}}}}}]
---
service: {identifier: shop, serviceDefinition: {type: CustomDeployment, spec: {}}}
---
environment: {identifier: live, type: Production}
---
infrastructureDefinition: {identifier: site, environmentRef: live, type: CustomDeployment, spec: {}}
`})
	d.must(d.command("run").Run())
	d.start(d.command("rollback", "last"))
	d.answer("Type yes to undo", "no\n")
	d.see("nothing was done")
	d.exits(2)
	d.start(d.command("rollback", "last"))
	d.answer("Type yes to undo", "yes\n")
	d.exits(0)
	d.start(d.command("logs", "last"))
	d.see("went back")
	d.exits(0)

	d.must(d.command("run").Run())
	d.start(d.command("env", "destroy", "shop"))
	d.answer("Type live to destroy it", "yes\n")
	d.see("nothing was done")
	d.exits(2)

	d.start(d.command("env", "destroy", "shop"))
	d.answer("Type live to destroy it", "live\n")
	d.exits(0)
	d.start(d.command("env", "list"))
	d.see("No environment is live")
	d.exits(0)
}
