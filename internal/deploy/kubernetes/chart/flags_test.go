package chart

import (
	"os"
	"strings"
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

func TestArgs(t *testing.T) {
	const secret = `pa55 "word", 1`
	h := &Helm{env: &step.Env{Task: step.Task{Hidden: []string{"pa55", secret, "1"}}}, dir: t.TempDir()}
	for text, want := range map[string]string{
		`--timeout 1m --set 'a=b c'`:      "--timeout|1m|--set|a=b c",
		"--set a=1,b=x" + secret + ",c=3": "--set|a=1|--set-file|b=<x" + secret + ">|--set|c=3",
		"--set-literal=a=x,y=" + secret:   "--set-file|a=<x,y=" + secret + ">",
		"--set list={a," + secret + "}":   "not as plain KEY=VALUE",
		"--set " + secret + "=1":          "not as plain KEY=VALUE",
		`--set-json a=` + secret:          "a flag holds a secret",
		"--kube-version 1.30 --no-hooks":  "--kube-version|1.30|--no-hooks",
		"--kube-context=other":            "--kube-context cannot be passed",
		"-io yaml":                        "-io cannot be passed",
		"-v=9":                            "-v cannot be passed",
		"-i --debug=false":                "-i",
		"-nother":                         "-nother cannot be passed",
		"--password " + secret:            "--password cannot be passed",
		"--wait; rm x":                    "cannot be split",
		"upgrade --wait":                  "start with a dash",
	} {
		args, err := h.Args(text)
		for i, word := range args {
			if key, file, _ := strings.Cut(word, "="); i > 0 && args[i-1] == "--set-file" {
				content, _ := os.ReadFile(file)
				args[i] = key + "=<" + string(content) + ">"
			}
		}
		if got := strings.Join(args, "|"); err == nil && got != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "pa55")) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAStepsFlagsReplaceThoseOfTheSameCommand(t *testing.T) {
	service := Flags{{Command: "Install", Text: "--wait"}, {Command: "Delete", Text: "--no-hooks"}}
	own := Flags{{Command: "Install", Text: "--atomic"}}
	if got := strings.Join(append(service.For("Install", own), service.For("Uninstall", own)...), " "); got != "--atomic --no-hooks" {
		t.Errorf("got %q", got)
	}
}
