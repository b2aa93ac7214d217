package rollout

import (
	_ "embed"
	"strings"

	"github.com/schemalag/schemalag/internal/report"
)

// The loops commit between looks, so that they hold no snapshot and see fresh statistics.
var (
	//go:embed sql/wait.sql
	waitSQL string
	//go:embed sql/copied.sql
	copiedSQL string
)

// ifStopped says what a wait does once its slot has had no reader for so many looks, and has not moved.
var ifStopped = map[report.PhaseKind]string{
	report.DrainPhase: "IF absent > 20 THEN RAISE NOTICE 'the reader of slot % has stopped: run the next file now', name; EXIT; END IF;",
	report.WaitPhase:  "IF absent > 600 THEN RAISE EXCEPTION 'the reader of slot % has stopped: run schemalag check', name; END IF;",
}

// await returns the statement of a wait or a drain, for the publisher.
func await(kind report.PhaseKind, slots []string) []report.Batch {
	return loop(waitSQL, "{slots}", report.ScriptLiterals(slots), "{stopped}", ifStopped[kind])
}

func awaitCopies(subscriptions []string) []report.Batch {
	return loop(copiedSQL, "{subscriptions}", report.ScriptLiterals(subscriptions))
}

func loop(body string, replacements ...string) []report.Batch {
	sql := report.DoBlock(strings.NewReplacer(replacements...).Replace(strings.TrimSpace(body)))
	return []report.Batch{{Statements: []report.Statement{generated(sql, "It only waits, and can be run again.")}}}
}
