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
	t          *testing.T
	cluster    *testbed.Cluster
	namespace  string
	kubeconfig string
	dir        string
	// onSave may veto the saving of a revision, and so cut the call off there.
	onSave func() error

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
	return &bench{t: t, cluster: cluster, namespace: cluster.Namespace(t), kubeconfig: string(kubeconfig), dir: t.TempDir()}
}

func (b *bench) call(ctx context.Context, definition step.Definition, task step.Task) step.Result {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	infrastructure, _ := json.Marshal(infra.Spec{Namespace: b.namespace, ReleaseName: "web", Kubeconfig: b.kubeconfig})
	task.Spec, task.Target = json.RawMessage("{}"), &step.Target{
		InfrastructureSpec: infrastructure,
		ServiceSpec:        json.RawMessage(`{"manifests": [{"manifest": {"type": "K8sManifest", "spec": {"store": {"spec": {"files": ["app.yaml"]}}}}}]}`),
	}
	return definition.Call(ctx, &step.Env{Task: task, Host: b})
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
	return b.call(b.t.Context(), Steps()[0], step.Task{Run: run, Path: "roll"})
}

// release is a deployment whose stage succeeds.
func (b *bench) release(run string, manifests ...string) {
	b.t.Helper()
	b.succeeds(b.deploy(run, manifests...))
	b.revisions[len(b.revisions)-1].Status = ledger.Good
}

func (b *bench) rollBack(run string) step.Result {
	return b.call(b.t.Context(), Steps()[1], step.Task{Run: run, Path: "unroll", Undoes: []string{"roll"}})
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

func (b *bench) History(context.Context, ledger.Key) ([]ledger.Revision, error) {
	return slices.Clone(b.revisions), nil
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
