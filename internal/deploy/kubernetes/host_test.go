package kubernetes

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/step"
	"github.com/berth-cd/berth/internal/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// bench stands in for the engine, so that a test can stop a call at an exact point. The cluster is real.
type bench struct {
	step.Host
	t                    *testing.T
	cluster              *testbed.Cluster
	namespace            string
	kubeconfig           string
	dir                  string
	service, releaseName string
	// versioning has the keys of the manifest that say how ConfigMaps and Secrets are named.
	versioning string
	// onSave may veto the saving of a revision, and so cut the call off there.
	onSave func() error

	calls     int
	mu        sync.Mutex
	blobs     [][]byte
	revisions []ledger.Revision
	log       strings.Builder
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	cluster := testbed.Kubernetes(t)
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	return &bench{
		t: t, cluster: cluster, namespace: cluster.Namespace(t), kubeconfig: string(kubeconfig), dir: t.TempDir(),
		releaseName: "web", versioning: `"skipResourceVersioning": true`,
	}
}

func (b *bench) call(ctx context.Context, stepType string, task step.Task) step.Result {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	infrastructure, _ := json.Marshal(infra.Spec{Namespace: b.namespace, ReleaseName: b.releaseName, Kubeconfig: b.kubeconfig})
	if task.Spec == nil {
		task.Spec = json.RawMessage("{}")
	}
	task.Type, task.Target = stepType, &step.Target{
		Service:            b.service,
		InfrastructureSpec: infrastructure,
		ServiceSpec:        json.RawMessage(`{"manifests": [{"manifest": {"type": "K8sManifest", "spec": {` + b.versioning + `, "store": {"spec": {"files": ["app.yaml"]}}}}}]}`),
	}
	definition := where(Steps(), func(d step.Definition) bool { return d.Type == stepType })[0]
	return definition.Call(ctx, &step.Env{Task: task, Host: b, Machine: step.Machine{Dir: b.t.TempDir()}})
}

// step calls a step whose path is its type. Each call of it in a run is a further attempt.
func (b *bench) step(run, stepType, spec string) step.Result {
	b.calls++
	return b.call(b.t.Context(), stepType, step.Task{Run: run, Path: stepType, Call: b.calls, Spec: json.RawMessage("{" + spec + "}")})
}

// undo calls a step in the rollback of steps that step called.
func (b *bench) undo(run, stepType string, undoes ...string) step.Result {
	return b.call(b.t.Context(), stepType, step.Task{Run: run, Path: "undo", InRollback: true, Undoes: undoes})
}

// pass is the success of a run's stage.
func (b *bench) pass(run string) {
	for i, r := range b.revisions {
		if r.Run == run && r.Succeeded {
			b.revisions[i].Status = ledger.Good
		}
	}
}

func (b *bench) write(manifests ...string) string {
	file := filepath.Join(b.dir, "app.yaml")
	if err := os.WriteFile(file, []byte(strings.Join(manifests, "\n---\n")), 0o600); err != nil {
		b.t.Fatal(err)
	}
	return file
}

func (b *bench) deploy(run string, manifests ...string) step.Result {
	b.write(manifests...)
	return b.call(b.t.Context(), "K8sRollingDeploy", step.Task{Run: run, Path: "roll"})
}

// release is a deployment whose stage succeeds.
func (b *bench) release(run string, manifests ...string) {
	b.t.Helper()
	b.succeeds(b.deploy(run, manifests...))
	b.pass(run)
}

func (b *bench) rollBack(run string) step.Result {
	return b.call(b.t.Context(), rollingUndo, step.Task{Run: run, Path: "unroll", Undoes: []string{"roll"}})
}

func (b *bench) succeeds(result step.Result) step.Outcome {
	b.t.Helper()
	if result.Failure != nil {
		b.t.Fatalf("%s\nlog:\n%s", result.Failure.Message, &b.log)
	}
	return result.Outcome
}

func (b *bench) fails(result step.Result, class step.Class, message string) {
	b.t.Helper()
	if result.Failure == nil || result.Failure.Class != class || !strings.Contains(result.Failure.Message, message) {
		b.t.Fatalf("got %+v, want %s: %s\nlog:\n%s", result.Failure, class, message, &b.log)
	}
}

func (b *bench) kubectl(args ...string) string {
	b.t.Helper()
	return b.cluster.Kubectl(b.t, append([]string{"--namespace", b.namespace}, args...)...)
}

// expect checks what a JSONPath finds in an object, which is nothing if the object does not exist.
func (b *bench) expect(object, path, want string) {
	b.t.Helper()
	if got := b.kubectl("get", object, "--ignore-not-found", "--show-managed-fields", "-o", "jsonpath="+path); got != want {
		b.t.Errorf("%s %s = %q, want %q", object, path, got, want)
	}
}

// expectNames checks which objects of some kinds there are, less those that every namespace has.
func (b *bench) expectNames(kinds, want string) {
	b.t.Helper()
	got := strings.Fields(b.kubectl("get", kinds, "-o", "jsonpath={.items[*].metadata.name}"))
	got = where(got, func(name string) bool { return name != "kube-root-ca.crt" && name != "default" })
	if strings.Join(got, " ") != want {
		b.t.Errorf("%s = %q, want %q", kinds, got, want)
	}
}

func (b *bench) OpenLog(_, _ string) io.WriteCloser { return logWriter{b} }

type logWriter struct{ *bench }

func (w logWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (logWriter) Close() error { return nil }

func (*bench) Hide(context.Context, ...string) error             { return nil }
func (*bench) Lock(context.Context, ledger.Key, step.Hold) error { return nil }

func (*bench) Render(_ context.Context, _, text string, _ map[string]any) (step.Rendered, error) {
	return step.Rendered{Text: expr.Plain(text)}, nil
}

func (b *bench) Fetch(ctx context.Context, _ source.Store) (source.Pin, error) {
	digest, err := source.Capture(ctx, b, b.dir, func(string, bool) bool { return true })
	return source.Pin{Snapshot: digest}, err
}

func (b *bench) PutBlob(_ context.Context, content []byte) (string, error) {
	b.blobs = append(b.blobs, content)
	return strconv.Itoa(len(b.blobs) - 1), nil
}

func (b *bench) Blob(_ context.Context, digest string) ([]byte, error) {
	i, err := strconv.Atoi(digest)
	return b.blobs[i], err
}

func (b *bench) History(_ context.Context, key ledger.Key) ([]ledger.Revision, error) {
	return where(b.revisions, func(r ledger.Revision) bool { return r.Key == key }), nil
}

func (b *bench) RunRevisions(_ context.Context, run string) ([]ledger.Revision, error) {
	return slices.DeleteFunc(slices.Clone(b.revisions), func(r ledger.Revision) bool { return r.Run != run }), nil
}

func (b *bench) SaveRevision(_ context.Context, revision ledger.Revision) error {
	if b.onSave != nil {
		if err := b.onSave(); err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(b.revisions, func(r ledger.Revision) bool { return r.ID == revision.ID }); i >= 0 {
		b.revisions[i] = revision
	} else {
		b.revisions = append(b.revisions, revision)
	}
	return nil
}
