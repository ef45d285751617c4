package scaffold

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/step"
)

var environmentWord = regexp.MustCompile(`(?i)(?:^|[-_.])((?:dev|develop|development|test|testing|qa|uat|sit|int|integration|acceptance|perf|demo|preview|sandbox|stg|stage|staging|preprod|nonprod|prd|prod|production)\d*)(?:$|[-_.])`)

// environmentOf returns the part of a path that looks like an environment's name, or "".
func environmentOf(name string) string {
	for part := range strings.SplitSeq(name, "/") {
		switch found := environmentWord.FindStringSubmatch(part); {
		case found == nil:
		case path.Ext(part) != "":
			return found[1] // One environment has many files, such as web-dev.yaml and db-dev.yaml.
		default:
			return part
		}
	}
	return ""
}

// environmentsAround returns what look like environments, if a candidate spans several or is one of several.
func environmentsAround(c step.Candidate, all []step.Candidate) []string {
	var within, beside []string
	for _, member := range c.Members {
		if member != c.Path {
			within = append(within, environmentOf(strings.TrimPrefix(member, c.Path+"/")))
		}
	}
	for dir := c.Path; dir != "."; dir = path.Dir(dir) {
		if environmentOf(path.Base(dir)) == "" {
			continue
		}
		for _, other := range all {
			if above := path.Dir(dir); Within(other.Path, above) && other.Path != above {
				sibling, _, _ := strings.Cut(strings.TrimPrefix(other.Path, above+"/"), "/")
				beside = append(beside, environmentOf(sibling))
			}
		}
		break
	}
	for _, names := range [][]string{within, beside} {
		slices.Sort(names)
		if names = filter(slices.Compact(names), func(name string) bool { return name != "" }); len(names) > 1 {
			return names
		}
	}
	return nil
}

// overlap reports whether two candidates have a member in common.
func overlap(a, b step.Candidate) bool {
	return slices.ContainsFunc(a.Members, func(member string) bool { return slices.Contains(b.Members, member) })
}
