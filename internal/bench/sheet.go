package main

import (
	"fmt"
	"io"
	"strings"
)

// unit is the format of a figure.
type unit string

const (
	seconds   unit = "%.2f s"
	megabytes unit = "%.0f MB"
	ratio     unit = "%.3f"
)

// noTarget is the limit of a figure that is only reported.
const noTarget = 0

// targets has the most that a figure may be, by the number of tables.
type targets map[int]float64

// sheet prints figures as they come, and remembers which miss their targets.
type sheet struct {
	out    io.Writer
	title  string
	missed []string
}

func (s *sheet) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format, args...) }

func (s *sheet) section(format string, args ...any) {
	s.title = fmt.Sprintf(format, args...)
	s.printf("\n%s\n", s.title)
}

func (s *sheet) figure(name string, value float64, u unit, limit float64) {
	judgement := ""
	if limit != noTarget {
		judgement = fmt.Sprintf("  ok: at most "+string(u), limit)
		if met := value <= limit; !met { // also if it is not a number
			judgement = fmt.Sprintf("  MISSED: at most "+string(u), limit)
			s.missed = append(s.missed, s.title+": "+name)
		}
	}
	s.printf("  %-48s %8s%s\n", name, fmt.Sprintf(string(u), value), judgement)
}

func (s *sheet) verdict() error {
	if len(s.missed) > 0 {
		return fmt.Errorf("%w: %s", errMissed, strings.Join(s.missed, "; "))
	}
	return nil
}
