package campaign

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"

	_ "github.com/berth-cd/berth/internal/cli" // Ties cached test results to the binary's code.
	"github.com/berth-cd/berth/internal/testbed"
	"github.com/berth-cd/berth/internal/testbed/intercept"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the faults")
	rounds = flag.Int("rounds", 1, "how often each set-up meets each kind of fault")
	sweep  = flag.Bool("sweep", false, "also kill Berth at every write of one failing release")
)

var binary string

func TestMain(m *testing.M) {
	intercept.Launch()
	code := testbed.MainWithBerth(m, &binary)
	tally.print()
	os.Exit(code)
}

// setup is one way of using Berth. A new step type joins the campaign by way of testdata and a line here.
type setup struct {
	name                                    string
	Postgres, Backend, Approval, Terragrunt bool
	// Strategy is "canary", "blue-green" or "helm", or empty for a rolling deployment.
	Strategy string
	// first starts each trial from nothing: no data, no state and no release to go back to.
	first bool
}

var setups = []setup{
	{name: "sqlite-held"},
	{name: "sqlite-first", first: true},
	{name: "sqlite-backend-approval-canary", Backend: true, Approval: true, Strategy: "canary"},
	{name: "sqlite-terragrunt", Terragrunt: true},
	{name: "postgres-held-approval-helm", Postgres: true, Approval: true, Strategy: "helm"},
	{name: "postgres-backend-blue-green", Postgres: true, Backend: true, Strategy: "blue-green"},
}

// TestCampaign strikes each set-up with each kind of fault, at a write that the seed picks.
func TestCampaign(t *testing.T) {
	for i, setup := range setups {
		t.Run(setup.name, func(t *testing.T) {
			t.Parallel()
			random, lane := rand.New(rand.NewPCG(*seed, uint64(i))), newLane(t, setup)
			points := map[bool][]point{true: lane.rehearse(true), false: lane.rehearse(false)}
			for range *rounds {
				for _, kind := range kinds {
					if kind.applies != nil && !kind.applies(setup) {
						continue
					}
					healthy := random.IntN(3) == 0
					choices := slices.DeleteFunc(slices.Clone(points[healthy]), func(p point) bool { return !kind.canStrikeAt(p) })
					lane.try(healthy, &fault{kind: kind, at: choices[random.IntN(len(choices))], length: random.Float64()})
				}
			}
			lane.finish()
		})
	}
}

// TestSweep kills Berth before each write of a release that provisions, deploys, fails and rolls back.
func TestSweep(t *testing.T) {
	if !*sweep {
		t.Skip("this is part of `make soak`")
	}
	const lanes = 3
	points := newLane(t, setups[0]).rehearse(false)
	t.Logf("%d points", len(points))
	for i := range lanes {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			lane := newLane(t, setups[0])
			for at := i; at < len(points); at += lanes {
				lane.try(false, &fault{kind: killBerth, at: points[at]})
			}
			lane.finish()
		})
	}
}

// TestSweepOfStrategies does the same for the other ways to deploy, before each of Berth's requests to
// the cluster. Before every tenth of Helm's, which are mostly discovery, it kills Helm too.
func TestSweepOfStrategies(t *testing.T) {
	if !*sweep {
		t.Skip("this is part of `make soak`")
	}
	for _, strategy := range []string{"canary", "blue-green", "helm"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			lane := newLane(t, setup{Strategy: strategy})
			// Only a third release finds both colours there.
			lane.try(true, nil)
			for _, at := range lane.rehearse(false) {
				switch {
				case at.what == "berth: ask the cluster":
					lane.try(false, &fault{kind: killBerth, at: at})
				case at.what == "helm: ask the cluster" && at.nth%10 == 0:
					lane.try(false, &fault{kind: killAll, at: at})
				}
			}
			lane.finish()
		})
	}
}

// counts has, for each kind of fault, how often it came to each outcome.
type counts struct {
	mu sync.Mutex
	of map[string]map[outcome]int
}

var tally = counts{of: map[string]map[outcome]int{}}

func (c *counts) add(kind string, result outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.of[kind] == nil {
		c.of[kind] = map[outcome]int{}
	}
	c.of[kind][result]++
}

func (c *counts) print() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprint(table, "fault")
	for _, result := range outcomes {
		fmt.Fprint(table, "\t", result)
	}
	for _, kind := range slices.Sorted(maps.Keys(c.of)) {
		fmt.Fprint(table, "\n", kind)
		for _, result := range outcomes {
			fmt.Fprint(table, "\t", c.of[kind][result])
		}
	}
	fmt.Fprintln(table)
}
