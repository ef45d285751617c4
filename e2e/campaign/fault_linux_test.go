package campaign

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/berth-cd/berth/internal/testbed"
	"github.com/berth-cd/berth/internal/testbed/intercept"
)

// kind is a kind of fault, and what it may excuse.
type kind struct {
	name    string
	applies func(setup) bool
	// onTool strikes only at a write of OpenTofu's own, and onCommit only at a commit.
	onTool, onCommit bool
	strike           func(*lane, *fault)
	// mayFail says that a step may fail of it. Otherwise the release must end as it would have.
	mayFail bool
	// killsTool says that the state may end up lacking what the tool was doing.
	killsTool bool
}

func onPostgres(s setup) bool { return s.Postgres }

var (
	killBerth = kind{name: "Berth is killed", strike: func(l *lane, _ *fault) { l.kill("berth") }}
	killAll   = kind{name: "all are killed", mayFail: true, killsTool: true, strike: func(l *lane, _ *fault) { l.kill("") }}
)

var kinds = []kind{
	killBerth,
	{name: "the tool is killed", onTool: true, mayFail: true, killsTool: true, strike: func(l *lane, _ *fault) { l.kill("tofu") }},
	killAll,
	{name: "the disk fills up", mayFail: true, strike: func(_ *lane, f *fault) { f.refusals = 1 << 30 }},
	{name: "the disk is full for a moment", mayFail: true, strike: func(_ *lane, f *fault) { f.refusals = 1 + int(4*f.length) }},
	{name: "the cluster is cut off", mayFail: true, strike: func(l *lane, f *fault) { f.cut(l.clusterLink) }},
	{name: "the backend is cut off", mayFail: true, applies: func(s setup) bool { return s.Backend }, onTool: true, strike: func(l *lane, f *fault) { f.cut(l.backendLink) }},
	{name: "the database restarts", applies: onPostgres, strike: (*lane).restartDatabase},
	{name: "the answer to a commit is lost", applies: onPostgres, onCommit: true, strike: func(l *lane, f *fault) {
		l.databaseLink.CutAtNextAnswer()
		f.mendLater(l.databaseLink)
	}},
	{name: "the runner vanishes", applies: onPostgres, mayFail: true, killsTool: true, strike: func(l *lane, f *fault) {
		l.kill("")
		f.mend = l.replaceRunner
	}},
}

// point is the nth write of one description in a release.
type point struct {
	what string
	nth  int
}

func (k kind) canStrikeAt(p point) bool {
	return (!k.onTool || strings.HasPrefix(p.what, "tofu")) && (!k.onCommit || strings.HasSuffix(p.what, "commit"))
}

// fault watches the writes of one release, and strikes at one of them.
type fault struct {
	kind
	at point
	// length, from 0 to 1, says how long it lasts.
	length float64

	mu     sync.Mutex
	seen   []point
	last   map[string]string
	struck bool
	// refusals is how many more writes fail for want of space, and mend ends what the strike began.
	refusals int
	mend     func()
}

func (f *fault) String() string { return fmt.Sprintf("%s at %s #%d", f.name, f.at.what, f.at.nth) }

func (f *fault) judge(l *lane) intercept.Judge {
	return func(w intercept.Write) syscall.Errno {
		f.mu.Lock()
		defer f.mu.Unlock()
		onDisk := strings.HasPrefix(w.Target, l.disk)
		if !f.struck && (onDisk || strings.HasPrefix(w.Target, "socket:")) && f.reaches(w, onDisk) {
			f.struck = true
			f.strike(l, f)
		}
		if f.refusals > 0 && onDisk && w.NeedsSpace() {
			f.refusals--
			return syscall.ENOSPC
		}
		return 0
	}
}

var varying = regexp.MustCompile(`[0-9a-f]{8,}|[A-Z2-7]{20,}|[\w-]{27}|\d+`)

// reaches notes a write, and reports whether it is the one to strike at. Writes that leave the same
// behind count as one: those within a transaction, and a series of one program on one file or of removals.
func (f *fault) reaches(w intercept.Write, onDisk bool) bool {
	command := w.Command()
	who, what := filepath.Base(command[0]), w.Operation+" "+varying.ReplaceAllString(filepath.Base(w.Target), "#")
	const frameHeader = 24
	data := w.Data()
	switch {
	case strings.HasSuffix(w.Target, "-wal") && len(data) == frameHeader && !bytes.Equal(data[4:8], make([]byte, 4)),
		!onDisk && bytes.HasSuffix(data, []byte("commit\x00")):
		what = "commit"
	case !onDisk && (who == "berth" || who == "helm") && bytes.HasPrefix(data, []byte{0x17, 3, 3}):
		what = "ask the cluster"
	case !onDisk && bytes.Contains(data, []byte(" /net")):
		what = "ask the backend to " + string(bytes.Fields(data)[0])
	case !onDisk, strings.HasSuffix(w.Target, "-wal") && w.Operation == "write":
		return false
	case w.Operation == "remove":
		what = "remove"
	}
	if who == "tofu" && len(command) > 1 {
		who += " " + command[1]
	}
	if f.last == nil {
		f.last = map[string]string{}
	}
	if onDisk && what != "commit" && f.last[who] == what {
		return false
	}
	f.last[who] = what
	here := point{what: who + ": " + what}
	for _, earlier := range f.seen {
		if earlier.what == here.what {
			here.nth++
		}
	}
	f.seen = append(f.seen, here)
	return here == f.at
}

func (f *fault) cut(link *testbed.Proxy) {
	link.Cut()
	f.mendLater(link)
}

// mendLater lets a cut last for up to three seconds.
func (f *fault) mendLater(link *testbed.Proxy) {
	timer := time.AfterFunc(time.Duration(f.length*float64(3*time.Second)), link.Mend)
	f.mend = func() {
		timer.Stop()
		link.Mend()
	}
}

// end lifts a fault that has struck, and keeps one that has not from doing so.
func (f *fault) end() (struck bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	struck, f.struck, f.refusals = f.struck, true, 0
	if f.mend != nil {
		f.mend()
	}
	return struck
}

func (f *fault) hasStruck() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.struck
}

// kill ends the lane's processes with that name, or all for "". They are those that inherited its WORLD.
func (l *lane) kill(name string) {
	// A process may start another in the meantime.
	for range 3 {
		files, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, file := range files {
			environ, _ := os.ReadFile(file)
			program, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "comm"))
			if slices.Contains(strings.Split(string(environ), "\x00"), "WORLD="+l.world) && (name == "" || string(program) == name+"\n") {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		if name != "" {
			return
		}
	}
}

// restartDatabase crashes the server before the write, and starts it again while Berth goes on.
func (l *lane) restartDatabase(f *fault) {
	l.postgres.Crash()
	started := make(chan error, 1)
	time.AfterFunc(time.Duration(f.length*float64(time.Second)), func() { started <- l.postgres.Start() })
	f.mend = func() { l.must(<-started) }
}
