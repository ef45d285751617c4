package testbed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http/httptest"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const (
	nodeName     = "testbed"
	syncInterval = 150 * time.Millisecond
)

// kubelet reports on the pods bound to the node, without running them. It
// keeps no state, so whatever fails in one pass is retried by the next.
type kubelet struct{ client dynamic.Interface }

func startKubelet(s *site, client dynamic.Interface) error {
	k := kubelet{client}
	logs := httptest.NewTLSServer(k.containerLogs())
	s.onClose(logs.Close)

	ctx, cancel := context.WithCancel(context.Background())
	s.onClose(cancel)
	if err := k.register(ctx, logs.Listener.Addr().(*net.TCPAddr).Port); err != nil {
		return fmt.Errorf("registering the node: %w", err)
	}
	go k.run(ctx)
	return nil
}

func (k kubelet) register(ctx context.Context, port int) error {
	room := object{"cpu": "4096", "memory": "16Ti", "ephemeral-storage": "16Ti", "pods": "4096"}
	_, err := core(k.client, "nodes").Create(ctx, coreObject("Node", object{
		"metadata": object{
			"name":   nodeName,
			"labels": object{"kubernetes.io/hostname": nodeName, "kubernetes.io/os": "linux"},
		},
		"status": object{
			"capacity":        room,
			"allocatable":     room,
			"conditions":      []any{object{"type": "Ready", "status": "True", "reason": "KubeletReady"}},
			"addresses":       []any{object{"type": "InternalIP", "address": loopback}},
			"daemonEndpoints": object{"kubeletEndpoint": object{"Port": int64(port)}},
		},
	}), metav1.CreateOptions{})
	return err
}

func (k kubelet) run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := k.syncAll(ctx); err != nil && ctx.Err() == nil {
			log.Printf("testbed: kubelet: %v", err)
		}
		time.Sleep(syncInterval)
	}
}

func (k kubelet) syncAll(ctx context.Context) error {
	pods, err := core(k.client, "pods").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + nodeName})
	if err != nil {
		return err
	}
	var errs []error
	for _, item := range pods.Items {
		// The pod may have changed or gone since it was listed.
		if err := k.sync(ctx, item); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (k kubelet) sync(ctx context.Context, item unstructured.Unstructured) error {
	var p pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &p); err != nil {
		return err
	}
	if p.Metadata.DeletionTimestamp != nil {
		return k.finalise(ctx, p.Metadata)
	}
	next := p.nextStatus(time.Now())
	if reflect.DeepEqual(next, p.Status) {
		return nil
	}
	// Warnings go first, so that whoever sees the status finds its event.
	if err := k.warnOfBackOffs(ctx, p, next); err != nil {
		return err
	}
	patch, err := json.Marshal(object{
		"metadata": object{"resourceVersion": p.Metadata.ResourceVersion},
		"status":   next,
	})
	if err != nil {
		return err
	}
	_, err = core(k.client, "pods").Namespace(p.Metadata.Namespace).
		Patch(ctx, p.Metadata.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// finalise confirms that a deleted pod's containers are gone.
func (k kubelet) finalise(ctx context.Context, meta metav1.ObjectMeta) error {
	if grace := meta.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
		return nil // only finalizers hold it now
	}
	return core(k.client, "pods").Namespace(meta.Namespace).Delete(ctx, meta.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64),
		Preconditions:      &metav1.Preconditions{UID: &meta.UID},
	})
}

// warnOfBackOffs posts an event for each container that next newly puts in back-off.
func (k kubelet) warnOfBackOffs(ctx context.Context, p pod, next podStatus) error {
	var errs []error
	for _, c := range next.containers() {
		if reflect.DeepEqual(c.State, p.Status.container(c.Name).State) {
			continue
		}
		switch c.waitingFor() {
		case imagePullBackOff:
			cause := "failed to do request: i/o timeout"
			if strings.Contains(c.Image, "missing") {
				cause = "rpc error: code = NotFound desc = failed to resolve reference: not found"
			}
			errs = append(errs, k.warn(ctx, p, "Failed", fmt.Sprintf("Failed to pull image %q: %s", c.Image, cause)))
		case crashLoopBackOff:
			errs = append(errs, k.warn(ctx, p, "BackOff", "Back-off restarting failed container "+c.Name))
		}
	}
	return errors.Join(errs...)
}

func (k kubelet) warn(ctx context.Context, p pod, reason, message string) error {
	now := timestamp(time.Now())
	_, err := core(k.client, "events").Namespace(p.Metadata.Namespace).Create(ctx, coreObject("Event", object{
		"metadata": object{"generateName": p.Metadata.Name + "-"},
		"involvedObject": object{
			"apiVersion": "v1",
			"kind":       "Pod",
			"namespace":  p.Metadata.Namespace,
			"name":       p.Metadata.Name,
			"uid":        string(p.Metadata.UID),
		},
		"type":           "Warning",
		"reason":         reason,
		"message":        message,
		"source":         object{"component": "kubelet", "host": nodeName},
		"count":          int64(1),
		"firstTimestamp": now,
		"lastTimestamp":  now,
	}), metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		return nil // the namespace is being deleted
	}
	return err
}
