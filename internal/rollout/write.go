package rollout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
)

// ErrNotEmpty means that a plan's folder holds files already.
var ErrNotEmpty = errors.New("is not empty")

// planFile matches the names that a plan's numbered files have.
var planFile = regexp.MustCompile(`^\d{2,}-(publisher|subscriber)-(expand|migrate|drain|switch|wait|refresh|backfill|contract)(-\w*)?\.(sql|sh)$`)

// Write writes one plan for all pairs into a folder, and returns the files' paths
// in their order, the README last. The folder must be new or empty. With force, an
// earlier plan in it is replaced, and other files stay.
func Write(dir string, plans []report.Rollout, force bool) (files []string, err error) {
	stops, err := interleave(plans)
	if err != nil {
		return nil, err
	}
	if err := vacate(dir, force); err != nil {
		return nil, err
	}
	for _, file := range report.RolloutFiles(plans, stops) {
		path := filepath.Join(dir, file.Name)
		if err := os.WriteFile(path, []byte(file.Text), 0o666); err != nil {
			for _, written := range append(files, path) { // half a plan must not be run
				_ = os.Remove(written)
			}
			return nil, err
		}
		files = append(files, path)
	}
	return files, nil
}

// MayWrite says early why [Write] would refuse a folder.
func MayWrite(dir string, force bool) error {
	switch entries, err := os.ReadDir(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && len(entries) > 0 && !force:
		return fmt.Errorf("%s %w", dir, ErrNotEmpty)
	default:
		return err
	}
}

func vacate(dir string, force bool) error {
	if err := MayWrite(dir, force); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.MkdirAll(dir, 0o777)
	case err != nil:
		return err
	}
	if text, err := os.ReadFile(filepath.Join(dir, report.RolloutReadme)); err == nil && !strings.HasPrefix(string(text), report.RolloutTitle) {
		return fmt.Errorf("%s has a %s that is not a plan's: name another folder", dir, report.RolloutReadme)
	}
	for _, entry := range entries {
		if planFile.MatchString(entry.Name()) {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// interleave puts all pairs' phases in one order, with each publisher's migration once.
func interleave(plans []report.Rollout) (stops []report.Stop, err error) {
	var groups [][]*report.Rollout
	for i := range plans {
		plan := &plans[i]
		if j := slices.IndexFunc(plans, func(other report.Rollout) bool {
			return plan.Publisher.Database != "" && same(plan.Publisher, other.Subscriber)
		}); j >= 0 {
			return nil, fmt.Errorf("%s is the subscriber of %s and the publisher of %s: plan one link at a time, the last of the chain first", plan.Publisher, plans[j].Pair, plan.Pair)
		}
		if j := slices.IndexFunc(plans[:i], func(other report.Rollout) bool {
			return plan.Subscriber.Database != "" && same(plan.Subscriber, other.Subscriber)
		}); j >= 0 {
			return nil, fmt.Errorf("%s and %s have the same subscriber, whose migration can run only once: plan one link at a time", plans[j].Pair, plan.Pair)
		}
		if j := slices.IndexFunc(groups, func(g []*report.Rollout) bool { return same(g[0].Publisher, plan.Publisher) }); j >= 0 {
			groups[j] = append(groups[j], plan)
		} else {
			groups = append(groups, []*report.Rollout{plan})
		}
	}
	for _, group := range groups {
		more, err := aroundPublisher(group)
		if err != nil {
			return nil, err
		}
		stops = append(stops, more...)
	}
	return stops, nil
}

func same(a, b catalog.Server) bool {
	return a.Database == b.Database && a.SystemID == b.SystemID && a.Address == b.Address
}

// aroundPublisher cuts the migration wherever one of its subscribers has a phase.
func aroundPublisher(plans []*report.Rollout) (stops []report.Stop, err error) {
	var batches []report.Batch
	var owner *report.Rollout
	// after has the other phases, by how many of the publisher's transactions come before them.
	after := map[int][]report.Stop{}
	for _, plan := range plans {
		var own []report.Batch
		for _, phase := range plan.Phases {
			if phase.Kind == report.MigratePhase {
				own = append(own, phase.Batches...)
			} else {
				after[len(own)] = append(after[len(own)], report.Stop{Phase: phase, Of: plan})
			}
		}
		switch {
		case owner != nil && owner.Play.Passed && plan.Play.Passed && !slices.EqualFunc(own, batches, sameBatch):
			return nil, fmt.Errorf("%s and %s need different statements on their publisher: plan one link at a time", owner.Pair, plan.Pair)
		case owner == nil || len(own) > len(batches):
			batches, owner = own, plan
		}
	}
	for i := 0; i <= len(batches); i++ {
		// A halted subscriber must not wait for another's backfill.
		slices.SortStableFunc(after[i], func(a, b report.Stop) int { return urgency(b) - urgency(a) })
		if stops = append(stops, after[i]...); i == len(batches) {
			break
		}
		if i == 0 || len(after[i]) > 0 {
			stops = append(stops, report.Stop{Phase: report.Phase{Kind: report.MigratePhase, Side: diff.Publisher, Batches: lasting(batches[:i])}, Of: owner})
		}
		last := &stops[len(stops)-1]
		last.Batches = append(last.Batches, batches[i])
	}
	return stops, nil
}

// lasting returns the settings that outlast their transactions, for a file that goes on in a new session.
func lasting(batches []report.Batch) (settings []report.Batch) {
	for _, batch := range batches {
		for _, s := range batch.Statements {
			if isSetting(s.Statement) && !s.Begins("SET LOCAL", "SET CONSTRAINTS", "SET TRANSACTION") {
				s.Note = "Again, for this session."
				settings = append(settings, report.Batch{Statements: []report.Statement{s}})
			}
		}
	}
	return settings
}

func urgency(s report.Stop) int {
	if s.Kind == report.ExpandPhase || s.Kind == report.DrainPhase || s.Kind == report.SwitchPhase {
		return 1
	}
	return 0
}

func sameBatch(a, b report.Batch) bool {
	return slices.EqualFunc(a.Statements, b.Statements, func(x, y report.Statement) bool { return x.SQL == y.SQL })
}
