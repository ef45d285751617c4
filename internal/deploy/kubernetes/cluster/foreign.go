package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/manifest"
)

// These calls are for objects that another tool applies.

// AssignNamespace gives an object the namespace that its kind calls for, and reports whether the cluster has that kind.
func (c *Client) AssignNamespace(ctx context.Context, o *manifest.Object) (served bool, err error) {
	namespaced, err := c.IsNamespaced(ctx, o)
	switch {
	case isUnknownKind(err):
		return false, nil
	case err != nil:
		return false, err
	}
	c.Place(o, namespaced)
	return true, nil
}

// DryCreate returns the error that creating an object would, and changes nothing.
func (c *Client) DryCreate(ctx context.Context, o *manifest.Object) error {
	_, err := c.request(ctx, o, func(ctx context.Context, api dynamic.ResourceInterface) (*manifest.Object, error) {
		return api.Create(ctx, o, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationIgnore})
	})
	return err
}
