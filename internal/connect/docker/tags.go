package docker

import (
	"cmp"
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
)

const (
	pageSize = 1000
	maxPages = 2000
)

var (
	nextLink = regexp.MustCompile(`<([^>]*)>[^,]*rel="?next`)
	tagPiece = regexp.MustCompile(`\d+|\D+`)
)

// highest returns the highest tag in which a pattern is found.
func (c *client) highest(ctx context.Context, pattern string) (string, error) {
	tags, err := c.tags(ctx)
	if err != nil {
		return "", err
	}
	slices.SortFunc(tags, func(a, b string) int { return compareTags(b, a) })
	for _, tag := range tags {
		if found, err := matches(pattern, tag); found || err != nil {
			return tag, err
		}
	}
	if len(tags) == 0 {
		return "", errors.New("the repository has no tags; push an image")
	}
	return "", fmt.Errorf("none of its %d tags matches the tagRegex %s; the highest are %s", len(tags), pattern, strings.Join(tags[:min(len(tags), 5)], ", "))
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

// compareTags orders tags as text, but with each run of digits as one number.
func compareTags(a, b string) int {
	isNumber := func(piece string) bool { return piece[0] >= '0' && piece[0] <= '9' }
	order := slices.CompareFunc(tagPiece.FindAllString(a, -1), tagPiece.FindAllString(b, -1), func(a, b string) int {
		if !isNumber(a) || !isNumber(b) {
			return cmp.Compare(a, b)
		}
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	return cmp.Or(order, cmp.Compare(a, b))
}
