package campaign

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// judgeWorld requires the live release, whole, and nothing left over.
func (t trial) judgeWorld(ran bool) {
	t.judgeCluster()
	recorded := t.judgeState()
	entries, err := os.ReadDir(t.world)
	t.must(err)
	var made []string
	for _, entry := range entries {
		made = append(made, entry.Name())
	}
	if !slices.Equal(made, recorded) {
		t.berth(nil, "logs", t.lastRun)
		for _, name := range slices.Concat(made, recorded) {
			if (!slices.Contains(made, name) || !slices.Contains(recorded, name)) && !t.isExcused(name) {
				t.fail("the world has %v, and the state %v", made, recorded)
			}
		}
		t.must(os.RemoveAll(t.world))
		t.must(os.Mkdir(t.world, 0o700))
		for _, name := range recorded {
			t.must(os.WriteFile(filepath.Join(t.world, name), nil, 0o600))
		}
	}
	verified, _ := os.ReadFile(t.world + ".verified")
	if runs := strings.Fields(string(verified)); len(slices.Compact(slices.Clone(runs))) < len(runs) {
		t.fail("the script ran twice")
	}

	var keys []struct {
		LockedBy, UnsettledBy string
		Unsaved               bool
	}
	if t.decode(&keys, "state", "list", "--json"); len(keys) > 1 || len(keys) == 1 && (keys[0].LockedBy+keys[0].UnsettledBy != "" || keys[0].Unsaved) {
		t.fail("the keys are %+v", keys)
	}
	if t.Backend && t.backend.Locked("net") {
		t.fail("the backend stays locked")
	}
	if left, _ := filepath.Glob(filepath.Join(t.disk, "data", "tasks", "*", "*")); ran && len(left) > 0 {
		t.fail("%v are left", left)
	}
	refuges, _ := filepath.Glob("/dev/shm/berth-*")
	t.judgeSecrecy(append(refuges, t.disk, t.project)...)
}

// isExcused reports whether a killed tool was at work on a thing, and Berth has warned of that.
func (t trial) isExcused(file string) bool {
	thing, _, _ := strings.Cut(file, ".")
	address, said := fmt.Sprintf("terraform_data.thing[%q]", thing), strings.ReplaceAll(t.said.String(), `\"`, `"`)
	planned := strings.Contains(said, address+" will be created") || strings.Contains(said, address+" will be destroyed")
	return t.fault.killsTool && (strings.Contains(said, address+" may have been") || planned && strings.Contains(said, "may lack"))
}

// judgeClaims requires that what a failed rollback says it put back is back, and that it says what failed.
func (t trial) judgeClaims(run report) {
	explained := false
	var deployed, putBack int
	for _, step := range run.Steps {
		isProvisioner := strings.HasPrefix(step.Type, "Terra")
		if !strings.Contains(step.Path, "/undo_") || step.Status == "skipped" {
			continue
		}
		if !isProvisioner {
			deployed++
		}
		switch {
		case step.Status != "succeeded":
			explained = explained || step.Error != ""
		case isProvisioner:
			t.judgeState()
		default:
			putBack++
		}
	}
	if deployed > 0 && putBack == deployed {
		t.judgeCluster()
	}
	if !explained {
		t.fail("the rollback failed for no stated reason")
	}
}

// judgeCluster requires the Service to lead to the live release's pods and no others, and those to have its Secret.
func (t trial) judgeCluster() {
	get := func(objects, path string) string {
		return t.cluster.Kubectl(t.t, "get", "-n", t.Namespace, objects, "--ignore-not-found", "-o", "jsonpath="+path)
	}
	if t.live == 0 {
		if left := get("deployments,services,secrets", "{.items[*].metadata.name}"); left != "" {
			t.fail("want no release, but the cluster has %s", left)
		}
		return
	}
	workload := "deployments"
	if t.Strategy == "blue-green" {
		workload = "deployment/web-" + get("service/web", `{.spec.selector.harness\.io/color}`)
	}
	serving := strings.Fields(get(workload, "{..image} {..spec.replicas} {..secretRef.name}"))
	if len(serving) != 3 || serving[0] != fmt.Sprint("web:", t.live) || serving[1] != "1" {
		t.fail("want release %d, but the cluster has %q", t.live, serving)
	}
	if get("secret/"+serving[2], "{.data.login}") != base64.StdEncoding.EncodeToString(fmt.Append(nil, t.live, ":", t.password)) {
		t.fail("the Secret %s is not that of release %d", serving[2], t.live)
	}
}

// judgeState requires the state to have the live release's things, and returns their files' names.
func (t trial) judgeState() (things []string) {
	var content []byte
	if t.Backend {
		content = t.backend.State("net")
	} else {
		_, content = t.berth(nil, "state", "pull", "net")
	}
	var state struct {
		Resources []struct {
			Instances []struct {
				Key        string `json:"index_key"`
				Attributes struct{ ID string }
			}
		}
	}
	_ = json.Unmarshal(content, &state) // With no state, there are no things.
	var got, want []string
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			if instance.Key != "" {
				things, got = append(things, instance.Key+"."+instance.Attributes.ID), append(got, instance.Key)
			}
		}
	}
	if t.live > 0 {
		want = []string{"base", fmt.Sprint("only-", t.live)}
	}
	if !slices.Equal(got, want) || t.live > 0 && !bytes.Contains(content, fmt.Appendf(nil, `"%d:%s"`, t.live, t.password)) {
		t.fail("want release %d, but the state is %s", t.live, content)
	}
	return things
}

func (t trial) judgeSecrecy(folders ...string) {
	login := base64.RawStdEncoding.AppendEncode(nil, fmt.Append(nil, t.newest, ":", t.password))
	if said := t.said.String(); strings.Contains(said, t.password) || strings.Contains(said, string(login)) {
		t.fail("Berth printed the secret")
	}
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
			if entry == nil || !entry.Type().IsRegular() {
				return nil
			}
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(t.password)) || bytes.Contains(content, login) {
				t.fail("%s has the secret in clear", path)
			}
			return nil
		})
	}
}
