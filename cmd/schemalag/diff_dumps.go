package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/dump"
)

// source is FROM or TO. A dump has no snapshot until it is restored.
type source struct {
	catalog.File
	dump *dump.Dump
}

// cutSide takes publisher: or subscriber: off the name of a dump.
func cutSide(name string) (diff.Side, string) {
	for _, side := range []diff.Side{diff.Publisher, diff.Subscriber} {
		if path, ok := strings.CutPrefix(name, string(side)+":"); ok {
			return side, path
		}
	}
	return "", name
}

// readSource reads a snapshot file, a bundle or a dump.
func readSource(side diff.Side, path string) (s source, err error) {
	text, err := readSchema(path, maxSnapshotFile)
	switch {
	case err != nil:
	case !isJSON(text) && strings.TrimSpace(text) != "":
		if s.dump, err = dump.Parse(path, text); err == nil {
			s.dump.Side = side
		}
	case side != "":
		err = fmt.Errorf("%s knows its own sides; %s: is for a dump", path, side)
	default:
		s.File, err = decodeSnapshot(path, text)
	}
	return s, err
}

// restore gives the sources that are dumps their snapshots. It returns those of
// the snapshots that will be judged.
func (s *sources) restore(from, to *source) (judged dump.Restored, err error) {
	if from.dump == nil && to.dump == nil {
		return judged, nil
	}
	if err := s.chooseSides(from, to); err != nil {
		return judged, err
	}
	restore := func(known catalog.File, dumps ...*dump.Dump) (dump.Restored, error) {
		r, err := dump.Restore(s.ctx, s.pair, known, dumps...)
		s.warnings = append(s.warnings, r.Notes...)
		return r, err
	}
	if from.dump != nil && to.dump != nil && from.dump.Side != to.dump.Side {
		judged, err = restore(catalog.File{}, from.dump, to.dump)
		if from.Publisher, to.Subscriber = judged.Publisher, judged.Subscriber; from.dump.Side == diff.Subscriber {
			from.File, to.File = to.File, from.File
		}
		return judged, err
	}
	known := cmp.Or(from.File, to.File)
	if to.dump != nil {
		if judged, err = restore(known, to.dump); err != nil {
			return judged, err
		}
		to.File = judged.File
	}
	if from.dump != nil {
		earlier, err := restore(known, from.dump)
		if from.File = earlier.File; err != nil || snapshotOf(to.File, from.dump.Side) == nil {
			return earlier, err
		}
		s.warnings = append(s.warnings, earlier.Lacks()...)
	} else if snapshotOf(from.File, to.dump.Side) == nil {
		return judged, nil
	}
	s.warnings = append(s.warnings, "A dump is not compared by its owners, rights, settings or subscriptions, so changes to those are not listed.")
	return judged, nil
}

func (s *sources) chooseSides(from, to *source) error {
	if from.dump != nil && to.dump != nil {
		if !dump.Oppose(from.dump, to.dump) {
			s.warnings = append(s.warnings, fmt.Sprintf(
				"%s is taken for the publisher's dump because it comes first. publisher:FILE and subscriber:FILE say otherwise.", from.dump.Name))
		}
		return nil
	}
	if d := cmp.Or(from.dump, to.dump); !d.Complement(cmp.Or(from.File, to.File)) {
		return hinted{fmt.Errorf("%s could be a dump of either side", d.Name), fmt.Sprintf("Write publisher:%s or subscriber:%[1]s.", d.Name)}
	}
	return nil
}

func snapshotOf(file catalog.File, side diff.Side) *catalog.Snapshot {
	if side == diff.Publisher {
		return file.Publisher
	}
	return file.Subscriber
}
