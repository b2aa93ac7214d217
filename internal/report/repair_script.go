package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/repair"
)

const scriptStart = "\\set ON_ERROR_STOP on\nSET client_encoding = 'UTF8';\n"

// guardSQL stops a script that is run on another database than its own.
const guardSQL = `BEGIN
  IF %s THEN
    RAISE EXCEPTION 'this script is for %%', %s;
  END IF;
END`

// waitSQL commits between looks, so that it holds no snapshot and sees fresh statistics.
const waitSQL = `DECLARE absent int := 0;
BEGIN
  LOOP
    EXIT WHEN (SELECT max(latest_end_lsn) >= %[2]s FROM pg_stat_subscription WHERE subname = %[1]s AND relid IS NULL);
    absent := CASE WHEN EXISTS (SELECT FROM pg_stat_subscription WHERE subname = %[1]s AND received_lsn IS NOT NULL) THEN 0 ELSE absent + 1 END;
    IF absent > 150 THEN
      RAISE EXCEPTION 'the subscription has stopped before LSN %%: plan again', %[2]s;
    END IF;
    COMMIT;
    PERFORM pg_sleep(0.1);
  END LOOP;
END`

// scriptWriter writes the script of one database.
type scriptWriter struct {
	strings.Builder
	gate repair.Gate
}

// script has, for each database that the plan changes, a script for psql.
func (r Repair) script() string {
	var b scriptWriter
	b.comment(assess(r.Check).headline())
	if len(r.Plan.Steps) == 0 {
		b.comment("There is no step to run.")
	}
	written := map[catalog.Server]bool{}
	for _, step := range r.Plan.Steps {
		if server := r.serverOf(step); !written[server] && (r.Side == "" || r.Side == step.Do.Side) {
			written[server] = true
			b.WriteString(r.scriptFor(step.Do.Side, server))
		}
	}
	return b.String()
}

func (r Repair) serverOf(s repair.Step) catalog.Server {
	if s.Do.Side == diff.Publisher {
		return r.Plan.Links[s.Link].Publisher.Server
	}
	return r.Plan.Links[s.Link].Subscriber.Server
}

func (r Repair) scriptFor(side diff.Side, server catalog.Server) string {
	b := &scriptWriter{gate: repair.Gate{Hazardous: true}}
	b.WriteString("\n")
	b.comment(fmt.Sprintf("==== Script for the %s, %s ====", side, server))
	b.comment("Unlike repair --apply, it saves nothing that it removes.")
	b.WriteString(scriptStart + "SET search_path = '';\nSET lock_timeout = '1s';\n")
	b.guard(isNot(server), fmt.Sprintf("the %s, %s", side, server))
	number := 1
	for _, group := range repair.Groups(r.Plan.Steps) {
		b.WriteString("\n")
		if at := r.serverOf(group[0]); at != server {
			b.comment(fmt.Sprintf("Step %d is in the script for %s.", number, at))
			b.gate.Hold(group)
		} else {
			b.group(r.Plan.Links[group[0].Link], number, group)
		}
		number += len(group)
	}
	return b.String()
}

// group writes steps as comments where they, or earlier ones of their finding, cannot be in this script.
func (b *scriptWriter) group(link repair.Link, number int, group []repair.Step) {
	first := group[0]
	if first.Do.Action == diff.Wait {
		b.wait(link, number, first)
		return
	}
	refusal := b.gate.Refusal(group)
	for _, step := range group {
		if step.Phase == repair.Release && step.Do.Action == diff.RenameTable || refusal == "" && len(step.SQL) == 0 {
			refusal = "Only schemalag repair --apply does this. After this script, give it --rows."
		}
	}
	line := func(sql string) { b.WriteString(when(refusal != "", "-- ") + sql + "\n") }
	if refusal != "" {
		b.gate.Hold(group)
		b.comment("NOT RUN: " + refusal)
	}
	if len(group) > 1 {
		line("BEGIN;")
	}
	for i, step := range group {
		b.comment(fmt.Sprintf("Step %d. %s", number+i, join(" ", when(len(step.SQL) == 0, sentence(task(step))), sentence(why(step)), step.Do.Note)))
		b.comment(join(" ", "Lock: "+step.Lock+".", when(step.Rewrites, "It REWRITES the table."), when(step.Destroys, "It can DESTROY data.")))
		b.comment("Undo: " + undo(step))
		for _, statement := range step.SQL {
			for _, sql := range sqlLines(statement) {
				line(sql)
			}
		}
	}
	if len(group) > 1 {
		line("COMMIT;")
	}
}

func (b *scriptWriter) wait(link repair.Link, number int, step repair.Step) {
	b.comment(fmt.Sprintf("Step %d. %s", number, sentence(task(step))))
	if stops := link.StopsAt(); step.Phase == repair.Drain && len(stops) > 0 {
		b.comment("It has stopped already, so only the renames that it has stopped for can be run.")
		for _, id := range step.Findings {
			if !slices.Contains(stops, id) {
				b.gate.Hold([]repair.Step{{Findings: []diff.ID{id}}})
			}
		}
		return
	}
	b.block(fmt.Sprintf(waitSQL, scriptLiteral(link.Reader.Name), scriptLiteral(step.LSN.String())))
}

func (b *scriptWriter) comment(text string) { b.WriteString("-- " + plain(text) + "\n") }

// guard ends the script where the condition holds, and says whom it is for.
func (b *scriptWriter) guard(condition, whom string) {
	b.block(fmt.Sprintf(guardSQL, condition, scriptLiteral(whom)))
}

// isNot returns the condition that holds in any other database.
func isNot(server catalog.Server) string {
	return "current_database() <> " + scriptLiteral(server.Database) +
		when(server.SystemID != "", " OR (SELECT system_identifier::text FROM pg_control_system()) <> "+scriptLiteral(server.SystemID))
}

func (b *scriptWriter) block(body string) { b.WriteString(DoBlock(body) + ";\n") }

// DoBlock returns a DO statement, with a quote that no name in the body has.
func DoBlock(body string) string {
	quote := "$$"
	for strings.Contains(body, quote) {
		quote = "$x" + quote[1:]
	}
	return "DO " + quote + "\n" + body + " " + quote
}

func scriptLiteral(text string) string { return escapeToken(ident.Literal(text)) }
