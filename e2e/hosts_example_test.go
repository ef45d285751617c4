package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-cd/berth/internal/testbed"
)

func TestExampleSSH(t *testing.T) {
	e, fleet := newExample(t, "ssh"), testbed.SSHHosts(t, 2)
	key, err := os.ReadFile(fleet.KeyFile)
	e.must(err)
	writeFiles(t, e.home, map[string]string{".ssh/id_ed25519": string(key)})
	e.edit("berth.yaml", "{keyPath:", "{userName: "+fleet.User+", keyPath:")
	e.env = append(e.env, "HOSTS="+fleet.Hosts[0].Address+","+fleet.Hosts[1].Address)
	isGood := func() {
		t.Helper()
		for _, host := range fleet.Hosts {
			e.same(contents(t, filepath.Join(host.Home, "berth-example")), map[string]string{"shop.conf": "host = " + host.Address + "\nworkers = 4\n"})
		}
	}
	const release = goRun + `run -C examples/ssh --var hosts="$HOSTS"`
	e.follow(0, release)
	isGood()
	e.inOrder(e.follow(1, release+" --var workers=0"), "needs at least one worker", "put back shop.conf", "failed, rolled back")
	isGood()
	e.leftNoTrace()
}

func TestExampleCustom(t *testing.T) {
	e := newExample(t, "custom")
	kiosks, good := filepath.Join(e.home, ".cache", "berth-kiosks"), map[string]string{"north-1": "1.0\n", "north-2": "1.0\n"}
	e.inOrder(e.follow(0, goRun+"run -C examples/custom"), "Flashed north-1, a K20", "Flashed north-2, a K30")
	e.same(contents(t, kiosks), good)
	e.inOrder(e.follow(1, goRun+"run -C examples/custom --var version=bad"), "Flashed north-1", "Put back 1.0 on north-1", "failed, rolled back")
	e.same(contents(t, kiosks), good)
	e.follow(0, "rm -rf ~/.cache/berth-kiosks examples/custom/.berth")
	e.leftNoTrace()
}
