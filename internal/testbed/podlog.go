package testbed

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// containerLogs answers the API server's requests for logs.
func (k kubelet) containerLogs() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		var p pod
		item, err := core(k.client, "pods").Namespace(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &p)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		lines, found := p.log(r.PathValue("container"), r.FormValue("previous") == "true")
		if !found {
			http.Error(w, "the container has no such run", http.StatusBadRequest)
			return
		}
		if tail, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
			lines = lines[max(len(lines)-tail, 0):]
		}
		fmt.Fprintln(w, strings.Join(lines, "\n"))
	})
	return mux
}

// log is that of a container's present run, or of the one before.
func (p pod) log(name string, previous bool) (lines []string, found bool) {
	status, run := p.Status.container(name), "present"
	state := status.State
	if previous {
		state, run = status.LastState, "previous"
	}
	for i := range 30 {
		lines = append(lines, fmt.Sprintf("line %d of the %s run", i+1, run))
	}
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if c.Name == name {
			lines = append(lines, c.Args...)
		}
	}
	return lines, state.Running != nil || state.Terminated != nil
}
