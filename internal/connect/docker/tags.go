package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/artifact"
)

const (
	pageSize = 1000
	maxPages = 2000
)

var nextLink = regexp.MustCompile(`<([^>]*)>[^,]*rel="?next`)

// highest returns the highest tag in which a pattern is found.
func (c *client) highest(ctx context.Context, pattern string) (string, error) {
	tags, err := c.tags(ctx)
	if err != nil {
		return "", err
	}
	if len(tags) == 0 {
		return "", errors.New("the repository has no tags; push an image")
	}
	return artifact.Highest(tags, "tags", artifact.Pattern{Key: "tagRegex", Text: pattern})
}

// tags returns all or none, since the highest of some would be an older release.
func (c *client) tags(ctx context.Context) (tags []string, err error) {
	page, seen := c.root.JoinPath(c.repository, "tags/list"), map[string]bool{}
	page.RawQuery = "n=" + strconv.Itoa(pageSize)
	for !seen[page.String()] && len(seen) < maxPages {
		seen[page.String()] = true
		response, err := c.send(ctx, http.MethodGet, page.String(), "application/json")
		if err != nil {
			return nil, err
		}
		if response.Status != http.StatusOK {
			return nil, c.refusal(response)
		}
		var list struct{ Tags []string }
		if json.Unmarshal(response.Body, &list) != nil {
			return nil, fmt.Errorf("%s did not answer with a list of tags; check dockerRegistryUrl", c.root.Host)
		}
		tags = append(tags, list.Tags...)
		switch link := nextLink.FindStringSubmatch(strings.Join(response.Header.Values("Link"), ",")); {
		case link != nil:
			next, err := page.Parse(link[1])
			if err != nil || !strings.EqualFold(next.Host, c.root.Host) {
				return nil, fmt.Errorf("the registry at %s continues its list of tags on another host, where Berth takes no login; give the exact tag", c.root.Host)
			}
			// Behind a proxy, a registry may not know that it is reached by HTTPS.
			page = next
			page.Scheme = c.root.Scheme
		case len(list.Tags) == pageSize && page.Query().Get("last") != list.Tags[pageSize-1]:
			// The link is optional.
			page.RawQuery = url.Values{"n": {strconv.Itoa(pageSize)}, "last": {list.Tags[pageSize-1]}}.Encode()
		default:
			return slices.DeleteFunc(tags, func(tag string) bool { return !tagForm.MatchString(tag) }), nil
		}
	}
	return nil, fmt.Errorf("the list of tags from %s does not end; give the exact tag", c.root.Host)
}
