package retention

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth-cd/berth/internal/ledger"
)

func good(run string, covers ...string) ledger.Revision {
	r := ledger.Revision{ID: run, Run: run, Step: "apply", Status: ledger.Good, Succeeded: true, Targeted: covers != nil, Covers: covers}
	for _, address := range covers {
		r.Changes = append(r.Changes, ledger.Change{Address: address, Action: ledger.Update})
	}
	return r
}

func with(r ledger.Revision, change func(*ledger.Revision)) ledger.Revision {
	change(&r)
	return r
}

func needsOf(count int, histories ...[]ledger.Revision) Needs {
	needs := NewNeeds()
	for _, history := range histories {
		needs.KeepNewest(history, count)
	}
	for _, history := range histories {
		needs.KeepWaysBack(history)
	}
	return needs
}

func TestNeeds(t *testing.T) {
	type history = []ledger.Revision
	undone := func(r *ledger.Revision) { r.Status = ledger.Undone }
	idle := func(r *ledger.Revision) { r.Status, r.Idle = ledger.Pending, true }
	destroy := func(r *ledger.Revision) { r.Destroy = true }
	for name, c := range map[string]struct {
		count     int
		histories []history
		// want has the need of the runs a, b, c and so on.
		want string
	}{
		"the newest and their way back": {2, []history{{good("a"), good("b"), good("c"), good("d")}}, "0112"},
		"only what is live":             {0, []history{{good("a"), good("b")}}, "02"},
		"an undone run does not count":  {1, []history{{good("a"), good("b"), with(good("c"), undone)}}, "120"},
		"nor does an idle failure":      {1, []history{{good("a"), good("b"), good("c"), with(good("d"), idle)}}, "0122"},
		"a teardown ends it all":        {9, []history{{good("a"), with(good("b"), destroy), good("c")}}, "002"},
		"targets":                       {0, []history{{good("a"), good("b"), good("c", "x"), good("d", "y"), good("e", "x")}}, "01012"},
		"under the run's other keys":    {1, []history{{good("c")}, {good("a"), good("b"), good("c"), good("d"), good("e"), good("f")}}, "012012"},
		"a pin keeps nothing":           {1, []history{{{Run: "a", Status: ledger.Pending, Idle: true}}}, "0"},
	} {
		needs, got := needsOf(c.count, c.histories...), ""
		for i := range len(c.want) {
			got += fmt.Sprint(needs.Of(string(rune('a' + i))))
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// The ledger's own plan is the judge of what a rollback needs.
func TestKeptRunsCanBeUndoneOneAfterAnother(t *testing.T) {
	random, restores := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		var history []ledger.Revision
		for i := range random.IntN(14) {
			r := good(fmt.Sprint(i), "w", "x", "y", "z")
			if r.Targeted = random.IntN(2) == 0; r.Targeted {
				at := random.IntN(3)
				r.Covers, r.Changes = r.Covers[at:at+2], r.Changes[at:at+1+random.IntN(2)]
			}
			r.Status = []ledger.Status{ledger.Good, ledger.Good, ledger.Good, ledger.Pending, ledger.Undone}[random.IntN(5)]
			r.Destroy = r.Status == ledger.Good && random.IntN(8) == 0
			history = append(history, r)
		}
		count := random.IntN(4)
		needs := needsOf(count, history)
		kept := func(run, why string) {
			if needs.Of(run) == Nothing {
				t.Fatalf("with %d kept, run %s is gone, which is %s, in %+v", count, run, why, history)
			}
		}
		// The first to be undone is a run that comes after gc.
		history = append(history, good("next", "w", "x", "y", "z"))
		needs.Keep("next", Everything)
		for range count + 1 {
			standing := ledger.SinceTeardown(history)
			if len(standing) == 0 || standing[len(standing)-1].Destroy {
				break
			}
			run := standing[len(standing)-1].Run
			kept(run, "to be undone")
			rollback, err := ledger.PlanRollback(history, run)
			if err != nil {
				t.Fatal(err)
			}
			for _, restore := range rollback.Restore {
				restores++
				kept(restore.Revision.Run, "restored")
			}
			for _, earlier := range WayBack(history, run) {
				kept(earlier, "what a rollback is refused without")
			}
			history[slices.IndexFunc(history, func(r ledger.Revision) bool { return r.Run == run })].Status = ledger.Undone
			for _, last := range []func([]ledger.Revision) (ledger.Revision, bool){ledger.Live, ledger.LastApplied} {
				if live, found := last(history); found {
					kept(live.Run, "live")
				}
			}
		}
	}
	if restores < 3000 {
		t.Errorf("only %d revisions were restored, which proves little", restores)
	}
}
