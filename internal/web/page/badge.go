package page

import (
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/record"
	"github.com/schemalag/schemalag/internal/report"
)

// tone is how urgent something is. It names a class of the style sheet.
type tone string

const (
	critical tone = "critical"
	warning  tone = "warning"
	unknown  tone = "unknown"
	well     tone = "well"
	// quiet is for what needs no attention, but is not known to be well.
	quiet tone = "quiet"
)

var tones = map[report.Code]tone{report.Critical: critical, report.Warning: warning, report.Unknown: unknown, report.OK: well}

// Symbol tells the tones apart without colour.
func (t tone) Symbol() string {
	return map[tone]string{critical: "✕", warning: "▲", unknown: "?", well: "✓", quiet: "–"}[t]
}

// badge is a state in a word or two.
type badge struct {
	Tone tone
	Word string
}

func impactBadge(impact diff.Impact, reproduced bool) badge {
	switch words := troubleWords[impact]; {
	case impact == diff.Compatible:
		return badge{well, "compatible"}
	case !impact.Trouble():
		return badge{unknown, "open"}
	case reproduced:
		return badge{critical, words.reproduced}
	default:
		return badge{warning, words.predicted}
	}
}

var troubleWords = map[diff.Impact]struct{ predicted, reproduced string }{
	diff.Blocks:   {"will block", "blocking"},
	diff.Halts:    {"will halt", "halted"},
	diff.Diverges: {"will diverge", "diverged"},
	diff.Breaks:   {"will break", "broken"},
}

func findingBadge(f *diff.Finding) badge { return impactBadge(f.Impact, f.Status == diff.Reproduced) }

func incidentBadge(in *incident.Incident) badge {
	switch record.StatusOf(in) {
	case record.Verified:
		return badge{well, "verified"}
	case record.Closed:
		return badge{quiet, "closed, no proof"}
	case record.Dropped:
		return badge{quiet, "no longer watched"}
	case record.Lost:
		return badge{critical, "proof failed"}
	case record.Repaired:
		return badge{unknown, "not yet proven"}
	case record.Contained:
		return badge{findingBadge(&in.Finding).Tone, "contained"}
	}
	return findingBadge(&in.Finding)
}

// oracleBadge has the grade if the oracle has given one, and else its verdict.
func oracleBadge(o record.Oracle) badge {
	b := badge{unknown, string(o.Verdict)}
	switch o.Verdict {
	case record.Passed:
		b.Tone = well
	case record.Failed:
		b.Tone = critical
	case record.Waived, record.NotNeeded:
		return badge{quiet, b.Word}
	}
	if o.Proof != nil {
		b.Word = o.Proof.Grade.Words()
	}
	return b
}
