package main

import (
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// At this size no figure has a target, so the time that it takes decides nothing.
func TestMeasuresASmallPair(t *testing.T) {
	opts, err := parseFlags([]string{"-tables", "20", "-runs", "1", "-only", "alert,recheck,check", "-bin", pgtest.Binary(t)}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(t.Context(), opts, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"check, 20 tables", "check ÷ pg_dump and diff", "peak memory", "÷ cold check", "DDL to Slack, 20 tables"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestAMissedTargetFails(t *testing.T) {
	for _, c := range []struct {
		value, limit float64
		missed       bool
	}{{1, 1, false}, {1.01, 1, true}, {math.NaN(), 1, true}, {99, noTarget, false}} {
		s := sheet{out: io.Discard}
		s.figure("share", c.value, ratio, c.limit)
		if err := s.verdict(); errors.Is(err, errMissed) != c.missed {
			t.Errorf("%v against %v: %v", c.value, c.limit, err)
		}
	}
}

func TestAWrongAnswerDoesNotCount(t *testing.T) {
	for document, right := range map[string]bool{
		`{"verdict": "compatible", "links": [{"tables": 20}], "findings": []}`:   true,
		`{"verdict": "compatible", "links": [{"tables": 19}], "findings": []}`:   false,
		`{"verdict": "compatible", "links": [{"tables": 20}], "findings": [{}]}`: false,
		`{"verdict": "compatible", "links": [], "findings": []}`:                 false,
		`{"verdict": "open", "links": [{"tables": 20}], "findings": []}`:         false,
		``: false,
	} {
		if err := alike.compare([]byte(document), 20); (err == nil) != right {
			t.Errorf("%s: %v", document, err)
		}
	}
}

func TestMedian(t *testing.T) {
	if odd, even := (series{9, 1, 2}).median(), (series{9, 1, 4, 2}).median(); odd != 2 || even != 3 {
		t.Errorf("got %v and %v, want 2 and 3", odd, even)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, args := range []string{"-tables 1", "-tables 10,", "-tables 1e9", "-runs 0", "-only chek", "1000"} {
		var stderr strings.Builder
		if _, err := parseFlags(strings.Fields(args), &stderr); err == nil || !strings.Contains(stderr.String(), err.Error()) {
			t.Errorf("%s: %v, and stderr has %q", args, err, &stderr)
		}
	}
}
