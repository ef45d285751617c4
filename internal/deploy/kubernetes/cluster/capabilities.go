package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Capabilities is what a chart may ask about a cluster.
type Capabilities struct {
	Version string
	// APIs has each kind, as in "apps/v1/Deployment", under its group and version. A cluster before 1.27 tells no kinds.
	APIs map[string][]string
}

// Lists returns each group and version followed by its kinds, in a fixed order.
func (c Capabilities) Lists() [][]string {
	var lists [][]string
	for _, version := range slices.Sorted(maps.Keys(c.APIs)) {
		lists = append(lists, append([]string{version}, c.APIs[version]...))
	}
	return lists
}

// apiList is the answer to /api or /apis, in the aggregated form or the old one.
type apiList struct {
	Items []struct {
		Metadata struct{ Name string }
		Versions []struct {
			Version   string
			Resources []struct{ ResponseKind struct{ Kind string } }
		}
	}
	Groups []struct {
		Versions []struct{ GroupVersion string }
	}
}

const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// Capabilities asks the cluster for its version and its APIs.
func (c *Client) Capabilities(ctx context.Context) (Capabilities, error) {
	var version struct{ GitVersion string }
	if err := c.read(ctx, "/version", "application/json", &version); err != nil {
		return Capabilities{}, err
	}
	apis := map[string][]string{"v1": nil}
	for _, root := range []string{"/api", "/apis"} {
		var list apiList
		if err := c.read(ctx, root, aggregated, &list); err != nil {
			return Capabilities{}, err
		}
		for _, group := range list.Groups {
			for _, v := range group.Versions {
				apis[v.GroupVersion] = nil
			}
		}
		for _, group := range list.Items {
			for _, v := range group.Versions {
				name := schema.GroupVersion{Group: group.Metadata.Name, Version: v.Version}.String()
				apis[name] = nil
				for _, resource := range v.Resources {
					apis[name] = append(apis[name], name+"/"+resource.ResponseKind.Kind)
				}
			}
		}
	}
	return Capabilities{version.GitVersion, apis}, nil
}

func (c *Client) read(ctx context.Context, path, accept string, out any) error {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := c.rest.Get().AbsPath(path).SetHeader("Accept", accept).Do(limited).Raw()
	if err == nil {
		err = json.Unmarshal(body, out)
	}
	return c.explain(ctx, "reading "+path, err)
}
