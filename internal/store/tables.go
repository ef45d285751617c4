package store

// table says what gc and backup do with one table. A test fails for a table that is not listed.
type table struct {
	name string
	// sealedAs are the purposes of its body column, if that may name blobs which must be kept.
	sealedAs []string
	// ofRun says that its rows go when their run is pruned.
	ofRun bool
	// saved is the condition on the rows that a backup has, or "" if they mean nothing elsewhere.
	saved string
}

const (
	everyRow = `TRUE`
	// Work outside any run is never picked up, so what it has noted is of no use in a copy.
	rowsOfRuns = `run IN (SELECT id FROM runs)`
)

var tables = []table{
	{name: "settings", saved: `name <> '` + collectorSetting + `'`},
	{name: "secrets", saved: everyRow},
	{name: "entries", sealedAs: []string{"entry"}, saved: everyRow},
	{name: "states", sealedAs: []string{"state"}, saved: everyRow},
	{name: "nodes", sealedAs: []string{"node"}, ofRun: true, saved: everyRow},
	{name: "inbox", sealedAs: []string{"message"}, ofRun: true, saved: everyRow},
	{name: "plans", sealedAs: []string{"plan"}, ofRun: true, saved: everyRow},
	{name: "pins", sealedAs: []string{"pin", "finding"}, ofRun: true, saved: rowsOfRuns},
	{name: "events", ofRun: true, saved: everyRow},
	{name: "notices", ofRun: true, saved: everyRow},
	{name: "hidden", ofRun: true, saved: rowsOfRuns},
	{name: "owners", ofRun: true},
	{name: "locks", saved: rowsOfRuns},
	{name: "lock_waits", saved: rowsOfRuns},
	{name: "pruned", saved: everyRow},

	// These name blobs in ways of their own, which markRoots and the sweep know.
	{name: "runs", saved: everyRow},
	{name: "revisions", saved: everyRow},
	{name: "commits", saved: everyRow},
	{name: "folders"},
	{name: "holds"},
	{name: "blobs", saved: everyRow},
}
