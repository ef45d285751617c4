package ledger

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth-cd/berth/internal/ledger/ledgertest"
)

func TestInventoryAndOutlookAgreeWithWhatHappens(t *testing.T) {
	foreseen := 0
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := &simulation{live: ledgertest.Things{}, configs: map[string]ledgertest.Things{}}
		var story string
		for i := range 8 {
			id, run := fmt.Sprint("run", i), ledgertest.RandomRun(random, 2)
			story += fmt.Sprintf("\n%v", run)
			s.run(id, run)
			if run.Ending == ledgertest.RollsBack {
				outlook, err := Foresee(s.history, id, false)
				rollback, _ := PlanRollback(s.history, id)
				before := maps.Clone(s.live)
				if asked := s.rollBack(rollback); err != nil || asked || len(rollback.Stranded) > 0 {
					break
				}
				done, _ := (&simulation{live: before}).plan(ledgertest.Apply{Config: s.live})
				for _, change := range done {
					if foreseen++; !slices.Contains(outlook.Changes, change) {
						t.Fatalf("seed %d: the rollback did %+v; foreseen was %+v%s", seed, change, outlook.Changes, story)
					}
				}
				// It may also have taken back some of what an earlier failed run left, and records none of that.
				if slices.ContainsFunc(s.history, func(r Revision) bool { return r.Status == Pending && !r.Destroy }) {
					break
				}
			}
			var listed []string
			for _, resource := range Inventory(s.history) {
				listed = append(listed, resource.Address)
			}
			if !slices.Equal(listed, slices.Sorted(maps.Keys(s.live))) {
				t.Fatalf("seed %d: the inventory is %v, and live is %v%s", seed, listed, s.live, story)
			}
		}
	}
	if foreseen == 0 {
		t.Error("no rollback changed anything")
	}
}

func TestInventoryOwnsOnlyWhatAnEnvironmentCreated(t *testing.T) {
	in := func(environment string, changes ...Change) Revision {
		return Revision{Status: Good, Environment: environment, Changes: changes}
	}
	made := in("pr", Change{Address: "a", Action: Create})
	for name, c := range map[string]struct {
		history []Revision
		want    []Resource
	}{
		"created":             {[]Revision{made}, []Resource{{Address: "a", Own: true}}},
		"created without one": {[]Revision{in("", made.Changes...)}, []Resource{{Address: "a"}}},
		"found and updated":   {[]Revision{in("pr", Change{Address: "a", Action: Update})}, []Resource{{Address: "a"}}},
		"found and replaced":  {[]Revision{in("pr", Change{Address: "a", Action: Replace})}, []Resource{{Address: "a"}}},
		"found to be missing": {[]Revision{in("pr", Change{Address: "a", Action: Create, Drifted: true})}, []Resource{{Address: "a"}}},
		"never made":          {[]Revision{in("pr", Change{Address: "a", Action: Create, Unmade: true})}, nil},
		"imported anew":       {[]Revision{made, in("pr", Change{Address: "a", Action: Keep, Imported: true})}, []Resource{{Address: "a"}}},
		"forgotten":           {[]Revision{made, in("pr", Change{Address: "a", Action: Forget})}, nil},
		"deleted by a failed run, and restored with a later one": {
			[]Revision{made, {Status: Pending, Changes: []Change{{Address: "a", Action: Delete}}}, {Status: Undone, Changes: made.Changes}},
			[]Resource{{Address: "a", Own: true}},
		},
		"swapped with another's": {
			[]Revision{made, in("pr", Change{Address: "b", Action: Keep, MovedFrom: "a"}, Change{Address: "a", Action: Keep, MovedFrom: "b"})},
			[]Resource{{Address: "a"}, {Address: "b", Own: true}},
		},
	} {
		if got := Inventory(c.history); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
