package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/connect/git"
	"github.com/berth-cd/berth/internal/proc"
	"github.com/berth-cd/berth/internal/provision/terraform/terragrunt"
	"github.com/berth-cd/berth/internal/step"
)

// errSkipped says that Terragrunt left a unit out, as its configuration asks.
var errSkipped = errors.New("its configuration has Terragrunt skip it")

// unitSite has Terragrunt prepare a unit. Terragrunt is paused where it would run init, and again
// where it would plan or apply, for as long as the workdir does those.
type unitSite struct {
	*workdir
	tree     *treeCopy
	ownsTree bool
	session  *terragrunt.Session
	verb     string
	// lent are the variables with which Terragrunt's downloads use the connector's credentials.
	lent   []string
	reader *outputReader
	// paused is the call at which Terragrunt waits.
	paused terragrunt.Call
}

func applyAction(destroy bool) []string {
	if destroy {
		return []string{"destroy"}
	}
	return []string{"apply"}
}

func planAction(destroy bool) []string {
	if destroy {
		return []string{"plan", "-destroy"}
	}
	return []string{"plan"}
}

func (s *unitSite) layOut(ctx context.Context, how opening) (err error) {
	if s.tree = how.tree; s.tree == nil {
		if s.tree, err = openTree(ctx, s.env, s.name, s.cfg, how.hold); err != nil {
			return err
		}
		s.ownsTree = true
	}
	s.root = s.tree.Root
	if !s.tree.IsUnit(s.cfg.Dir) {
		return noUnit(s.cfg.Dir, false)
	}
	s.reader = &outputReader{tree: s.tree, env: s.env, unit: s.cfg.Dir, dir: s.private("reads")}
	if how.asApplied {
		s.reader.given = s.cfg.Unit.Reads
	}
	earlier := cmp.Or(how.plannedIn, s.cfg.OverlayIn)
	s.lent, err = once(s.workdir, "copy", func() ([]string, error) {
		err := errors.Join(os.MkdirAll(s.reader.dir, 0o700), s.writeOverlays(ctx, how.planned))
		if err == nil {
			err = s.tree.TakeOver(s.cfg.Dir, earlier)
		}
		if err != nil || how.lend == nil {
			return nil, err
		}
		return git.Lend(ctx, s.env, s.private(""), *how.lend)
	})
	if err != nil {
		return err
	}
	if s.paused, err = s.start(ctx, how.action); err != nil {
		return err
	}
	s.dir = s.paused.Dir
	if earlier == "" || earlier == s.inCopy(s.dir) {
		return nil
	}
	return s.do("carry-over", func() error { return s.tree.CarryOver(s.cfg.Dir, earlier, s.dir) })
}

// start runs Terragrunt up to its first pause. Until then it has changed nothing, so if it is lost it runs again.
func (s *unitSite) start(ctx context.Context, action []string) (terragrunt.Call, error) {
	s.verb = action[0]
	for attempt := 1; ; attempt++ {
		name := fmt.Sprint("terragrunt", attempt)
		var err error
		if s.session, err = s.tree.Run(ctx, s.env, s.name+"."+name, s.cfg.Dir, s.lent, action...); err != nil {
			return terragrunt.Call{}, err
		}
		call, err := once(s.workdir, name+"-first", func() (terragrunt.Call, error) { return s.pause(ctx, "init", s.verb) })
		if !errors.Is(err, proc.ErrLost) {
			return call, err
		}
	}
}

// pause answers Terragrunt's calls until it makes one for this unit with any of the verbs.
func (s *unitSite) pause(ctx context.Context, verbs ...string) (terragrunt.Call, error) {
	for {
		call, waiting, err := s.session.Next()
		switch {
		case err != nil:
			return call, err
		case !waiting && s.session.Err() == nil:
			return call, errSkipped
		case !waiting:
			return call, &preparationError{s.session.Err(), s.reader.sawNoOutputs()}
		case call.Unit == s.cfg.Dir && slices.Contains(verbs, call.Verb):
			return call, nil
		}
		if err := s.reader.serve(ctx, call); err != nil {
			return call, err
		}
	}
}

// preparationError is Terragrunt's failure to get as far as Terraform.
type preparationError struct {
	error
	// noOutputs says that some dependency had no outputs.
	noOutputs bool
}

func (e *preparationError) Unwrap() error { return e.error }

// settle takes over the environment and the flags with which Terragrunt would run the paused command.
func (s *unitSite) settle() error {
	s.in.Environ = s.paused.Environ
	if workspace := lookUp(s.paused.Environ, "TF_WORKSPACE"); workspace != "" && workspace != s.cfg.Workspace {
		return fmt.Errorf("extra_arguments sets TF_WORKSPACE to %q, but the step's workspace is %q; make them agree", workspace, s.cfg.Workspace)
	}
	given, err := givenOptions(s.paused.Args)
	if err != nil {
		return fmt.Errorf("extra_arguments: %w", err)
	}
	if s.paused.Verb == "init" {
		s.in.Flags["INIT"] = slices.Concat(given, s.in.Flags["INIT"])
		return nil
	}
	s.in.Given = given
	for _, command := range []string{"APPLY", "DESTROY"} {
		s.in.Flags[command] = slices.Concat(given.only(applyingFlags), s.in.Flags[command])
	}
	return nil
}

// givenOptions are Terragrunt's arguments, less those that say where a plan goes or comes from.
func givenOptions(args []string) (options, error) {
	var words []string
	for i, arg := range args {
		isValue := i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=")
		if strings.HasPrefix(arg, "-") || isValue {
			words = append(words, arg)
		}
	}
	grouped := group(words).without([]string{"out", "destroy", "input", "no-color"})
	return grouped.allowed()
}

// ready lets Terragrunt go on from init, through its hooks, to the command itself.
func (s *unitSite) ready(ctx context.Context) (err error) {
	if err := s.refuseSharedState(ctx); err != nil {
		return err
	}
	if s.paused.Verb == "init" {
		s.paused, err = once(s.workdir, "second", func() (terragrunt.Call, error) {
			if err := s.paused.Reply(0, nil); err != nil {
				return terragrunt.Call{}, err
			}
			return s.pause(ctx, s.verb)
		})
		if errors.Is(err, proc.ErrLost) {
			return step.Fail(step.DelegateRestart, "%w, before anything was changed", err)
		}
		if err == nil {
			err = s.settle()
		}
		if err != nil {
			return err
		}
		// A hook may have changed the code.
		if err := s.readModule(); err != nil {
			return err
		}
	}
	unit, err := once(s.workdir, "evaluated", func() (unit unitConfig, err error) {
		unit = *s.cfg.Unit
		if unit.Reads, err = s.reader.reads(); err == nil {
			unit.Mocked, err = s.tree.Mocked(ctx, s.env, s.name+".render", s.cfg.Dir, s.lent, unit.Reads, s.reader.server(ctx))
		}
		return unit, err
	})
	s.cfg.Unit = &unit
	// An output is no longer marked sensitive once it is another unit's input.
	for _, read := range unit.Reads {
		s.cfg.Hidden = slices.Concat(s.cfg.Hidden, read.Sensitive())
	}
	return err
}

// refuseSharedState stops two units from taking turns at destroying each other's resources.
func (s *unitSite) refuseSharedState(ctx context.Context) error {
	if s.held() {
		return nil
	}
	first, _ := s.tree.backends.LoadOrStore(s.key.Address, s.key.Unit)
	others := []string{first.(string)}
	entries, err := entriesNamed(ctx, s.env, s.key.Name)
	for _, entry := range entries {
		if entry.Key.Address == s.key.Address && entry.Key.Workspace == s.key.Workspace && s.tree.IsUnit(entry.Key.Unit) && s.generation == 0 {
			others = append(others, entry.Key.Unit)
		}
	}
	if at := slices.IndexFunc(others, func(unit string) bool { return unit != s.key.Unit }); at >= 0 {
		return fmt.Errorf("its state, %q, is also that of %s; give each unit its own, as with path_relative_to_include()", s.key.Address, others[at])
	}
	return err
}

// owns keeps to the unit's folder, less the units within that.
func (s *unitSite) owns(name string) bool {
	if terragrunt.Within(name, s.cfg.Dir) {
		return true
	}
	return terragrunt.Within(s.cfg.Dir, name) && !s.tree.IsUnit(name)
}

func (s *unitSite) erases(location string) bool {
	return strings.HasPrefix(location, filepath.Dir(s.tree.home)+"/")
}

func (s *unitSite) whereabouts(location string) []string {
	return []string{location, s.tree.parked + strings.TrimPrefix(location, s.tree.home)}
}

// conclude, like close, leaves Terragrunt paused after a breakdown, for whoever picks the call up.
func (s *unitSite) conclude(ctx context.Context, workErr error) error {
	if err := s.env.Breakdown.Err(); err != nil {
		return err
	}
	code := 0
	if workErr != nil {
		code = 1
	}
	err := s.paused.Reply(code, nil)
	for err == nil {
		// Only a retry, which would repeat nothing, makes Terragrunt ask again.
		var again terragrunt.Call
		if again, err = s.pause(ctx, s.verb); err == nil {
			err = again.Reply(code, nil)
		}
	}
	switch {
	case workErr != nil || errors.Is(err, errSkipped):
		return workErr
	case errors.Is(err, proc.ErrLost):
		s.env.Logf("warning: Terragrunt died along with Berth, so its after hooks may not have run")
		return nil
	}
	return err
}

func (s *unitSite) close() {
	if s.session != nil && s.env.Breakdown.Err() == nil {
		s.session.Abandon()
	}
	if s.ownsTree {
		s.tree.close()
	}
}

// refuseMocks stops a plan that would change something on the strength of mock outputs.
func (w *workdir) refuseMocks(p plan) error {
	if w.cfg.Unit == nil || len(w.cfg.Unit.Mocked) == 0 || p.Idle {
		return nil
	}
	return fmt.Errorf("the plan rests on mock outputs (%s), which Berth never applies; apply the dependency first, or if only the order matters, use a dependencies block",
		strings.Join(w.cfg.Unit.Mocked, ", "))
}

// stillFits reports whether a saved plan is yet to be applied, and was made with the outputs that the unit's dependencies have now.
func (w *workdir) stillFits(saved savedPlan) bool {
	if w.generation != saved.Generation || w.cfg.Unit == nil {
		return w.generation == saved.Generation
	}
	same := func(a, b terragrunt.Read) bool { return reflect.DeepEqual(a.Values(), b.Values()) }
	return len(saved.Config.Unit.Mocked) == 0 && slices.EqualFunc(saved.Config.Unit.Reads, w.cfg.Unit.Reads, same)
}

func noUnit(dir string, all bool) error {
	if all {
		return fmt.Errorf("there is no %s in or beneath %s; correct moduleConfig.path", terragrunt.ConfigFile, dir)
	}
	return fmt.Errorf("there is no %s in %s; correct moduleConfig.path, or to run the units beneath it, use RunAll", terragrunt.ConfigFile, dir)
}
