package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// The name and the first line of the file that gives the order.
const (
	RolloutReadme = "README.md"
	RolloutTitle  = "# Phased rollout\n"
)

const unsafePlan = "This plan failed on the twin: see " + RolloutReadme

// Stop is one phase of the plan for all pairs.
type Stop struct {
	Phase
	// Of is its pair's rollout. For the publisher's migration, it is any of those that share it.
	Of *Rollout
}

// RolloutFile is a file of a plan.
type RolloutFile struct{ Name, Text string }

// RolloutFiles returns a numbered file for each stop, and last the README. If any
// play has failed, each file stops at its beginning.
func RolloutFiles(plans []Rollout, stops []Stop) []RolloutFile {
	failed := slices.ContainsFunc(plans, func(r Rollout) bool { return !r.Play.Passed })
	var files []RolloutFile
	var rows [][]string
	for i, stop := range stops {
		name := fmt.Sprintf("%0*d-%s-%s", max(2, len(fmt.Sprint(len(stops)))), i+1, stop.Side, stop.Kind)
		if len(plans) > 1 && stop.Kind != MigratePhase {
			name += "-" + slug(stop.Of.Pair)
		}
		file := RolloutFile{name + ".sql", ""}
		if stop.Kind == BackfillPhase {
			file = RolloutFile{name + ".sh", stop.shell(failed)}
		} else {
			file.Text = stop.sql(failed)
		}
		files, rows = append(files, file), append(rows, []string{file.Name, stop.whom(), stop.summary()})
	}
	return append(files, RolloutFile{RolloutReadme, rolloutReadme(plans, rows, failed)})
}

var notInFileName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

func slug(name string) string {
	const longest = 40
	name = strings.Trim(notInFileName.ReplaceAllString(name, "_"), "_")
	return name[max(0, len(name)-longest):]
}

func (s Stop) server() catalog.Server {
	if s.Side == diff.Publisher {
		return s.Of.Publisher
	}
	return s.Of.Subscriber
}

func (s Stop) whom() string {
	switch {
	case s.server().Database != "":
		return fmt.Sprintf("the %s, %s", s.Side, s.server())
	case s.Side == diff.Publisher:
		return "the publisher of " + ident.List(s.Of.Publications)
	}
	return "the subscriber that has " + ident.List(s.Of.Subscriptions)
}

// elsewhere is the guard's condition. A dump does not name its database, so there it goes by what that holds.
func (s Stop) elsewhere() string {
	switch {
	case s.server().Database != "":
		return isNot(s.server())
	case s.Side == diff.Publisher:
		return "NOT EXISTS (SELECT FROM pg_publication WHERE pubname IN (" + ScriptLiterals(s.Of.Publications) + ")) OR " + s.subscribes()
	}
	return "NOT " + s.subscribes()
}

func (s Stop) subscribes() string {
	return "EXISTS (SELECT FROM pg_subscription s JOIN pg_database d ON d.oid = s.subdbid WHERE datname = current_database() AND subname IN (" +
		ScriptLiterals(s.Of.Subscriptions) + "))"
}

// ScriptLiterals returns a list of strings for a script.
func ScriptLiterals(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = scriptLiteral(text)
	}
	return strings.Join(literals, ", ")
}

func (s Stop) sql(failed bool) string {
	var b scriptWriter
	b.comment(purposes[s.Kind])
	b.comment("For psql, on " + s.whom() + ".")
	b.WriteString(scriptStart)
	if failed {
		b.block("BEGIN RAISE EXCEPTION " + scriptLiteral(unsafePlan) + "; END")
	}
	b.guard(s.elsewhere(), s.whom())
	if s.Side == diff.Subscriber {
		b.WriteString("SET lock_timeout = '5s';\n")
	}
	for _, batch := range s.Batches {
		b.WriteString("\n" + when(batch.Block, "BEGIN;\n"))
		for _, statement := range batch.Statements {
			b.comment(join(": ", statement.origin(), statement.Note))
			b.WriteString(statement.Text() + "\n")
		}
		b.WriteString(when(batch.Block, "COMMIT;\n"))
	}
	return b.String()
}

// TablePatterns returns, for each table, the pattern that matches it alone.
func TablePatterns(tables []catalog.Name) []string {
	patterns := make([]string, len(tables))
	for i, table := range tables {
		patterns[i] = table.String()
	}
	return patterns
}

func (s Stop) shell(failed bool) string {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	text := fmt.Sprintf("#!/bin/sh\n# %s\n# For %s.\n# Give it --publisher DSN --subscriber DSN, or --config FILE --link NAME. It asks first, unless it is given --yes.\n",
		purposes[s.Kind], plain(s.whom()))
	text += when(failed, "echo "+quote(unsafePlan)+" >&2; exit 1\n") + "exec schemalag repair --rows=full --apply --allow-destructive"
	if len(s.Of.Subscriptions) == 1 {
		text += " --subscription=" + quote(s.Of.Subscriptions[0])
	}
	lines := []string{text}
	for _, pattern := range TablePatterns(s.Tables) {
		lines = append(lines, "--include="+quote(pattern))
	}
	return strings.Join(lines, " \\\n  ") + " \"$@\"\n"
}

func rolloutReadme(plans []Rollout, rows [][]string, failed bool) string {
	var b strings.Builder
	b.WriteString(RolloutTitle + "\n")
	if failed {
		b.WriteString("**NOT SAFE. This plan failed on the twin, so each file stops at its beginning.** It is only a start for a plan of your own.\n\n")
	}
	b.WriteString("Run the files in this order, each once the one before it has succeeded: `psql -X DSN -f FILE.sql`, or\n" +
		"`sh FILE.sh --publisher DSN --subscriber DSN`. They take the place of your migration, so do not let your tool run it again.\n\n")
	for i, row := range rows {
		fmt.Fprintf(&b, "%d. `%s`, on %s. %s\n", i+1, row[0], escapeMarkdown(row[1]), escapeMarkdown(row[2]))
	}
	b.WriteString("\nEnd with `schemalag check --rows=full`: the twin had only a few of the rows.\n")
	for _, r := range plans {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", escapeMarkdown(r.Pair), escapeMarkdown(r.Verdict()))
		for i, remark := range r.remarks() {
			b.WriteString(when(i == 0, "\n") + "- " + escapeMarkdown(remark) + "\n")
		}
	}
	return b.String()
}
