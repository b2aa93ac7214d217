package migration

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// tool is what would run a file.
type tool string

const (
	psql          tool = "psql"
	flyway        tool = "Flyway"
	goose         tool = "goose"
	dbmate        tool = "dbmate"
	sqlMigrate    tool = "sql-migrate"
	prisma        tool = "Prisma"
	golangMigrate tool = "golang-migrate"
)

// ledgers leaves out golang-migrate, which empties its table first, so that its row replicates.
var ledgers = map[tool]string{
	flyway: "flyway_schema_history", goose: "goose_db_version", dbmate: "schema_migrations", sqlMigrate: "gorp_migrations", prisma: "_prisma_migrations",
}

// source is a file that has been read.
type source struct {
	name, text string
	tool       tool
	settings   settings
}

// toolOf tells a file's tool by its markers, or else by its name.
func toolOf(path, text string) tool {
	for line := range strings.Lines(text) {
		if m, ok := markerOf(line); ok {
			return m.tool
		}
	}
	switch name := filepath.Base(path); {
	case isSQL(name) && (flywayName.MatchString(name) || callbackOf(name) != ""):
		return flyway
	case name == prismaFile:
		return prisma
	case strings.HasSuffix(name, upSuffix), strings.HasSuffix(name, downSuffix):
		return golangMigrate
	}
	return psql
}

func isSQL(name string) bool {
	return slices.Contains([]string{".sql", ".pgsql", ".psql"}, strings.ToLower(filepath.Ext(name)))
}

// languages has the endings of migrations that are programs.
var languages = map[string]string{
	".go": "Go", ".rb": "Ruby", ".py": "Python", ".java": "Java", ".class": "Java", ".kt": "Kotlin", ".scala": "Scala", ".groovy": "Groovy",
	".js": "JavaScript", ".mjs": "JavaScript", ".cjs": "JavaScript", ".ts": "TypeScript", ".php": "PHP", ".exs": "Elixir", ".cs": "C#", ".rs": "Rust",
	".sh": "shell", ".bash": "shell", ".ps1": "PowerShell", ".bat": "batch", ".cmd": "batch",
}

func languageOf(name string) string { return languages[strings.ToLower(filepath.Ext(name))] }

func refuseProgram(path string) error {
	language := languageOf(path)
	if language == "" {
		return nil
	}
	hints := map[string]string{
		"Python": "for Django, pipe in what `manage.py sqlmigrate APP NAME` prints",
		"Ruby":   "for Rails, give the SQL that db:migrate logs",
	}
	return fmt.Errorf("%s is a migration in %s, and only SQL can be judged; %s", path, language,
		cmp.Or(hints[language], "write down the SQL that it runs, or leave it out with --after or --to"))
}

// text adds a file to the script.
func (r *reader) text(s source) error {
	sections, err := r.sections(s)
	if err != nil {
		return err
	}
	r.Ledger = cmp.Or(r.Ledger, ledgers[s.tool])
	for _, section := range sections {
		statements, err := split(section.Place, section.text)
		if err != nil {
			return err
		}
		if statements, err = r.withoutCommands(statements); err != nil {
			return err
		}
		r.findGaps(section)
		if err := r.group(statements, r.wrapping(s, section, statements)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) wrapping(s source, section section, statements []Statement) wrapping {
	alone := slices.IndexFunc(statements, Statement.Alone)
	switch grouping := r.Options.Transactions; {
	case grouping == ByFile && len(statements) == 1 && alone == 0:
	case grouping == ByFile || grouping == Single:
		return wrapped
	case grouping == ByStatement || s.tool == psql:
		return unwrapped
	case s.tool == golangMigrate, s.tool == dbmate && section.optOut:
		return oneQuery
	case section.optOut:
		return unwrapped
	case s.tool == goose || s.tool == sqlMigrate:
		return wrappedOnce
	case s.tool == dbmate || s.settings.inTransaction:
		return wrapped
	case s.tool == prisma:
		if len(statements) > 1 {
			r.note("Each statement commits alone, as Prisma has it from 7.4 on. For an older Prisma, pass --transactions file.")
		}
	case alone < 0:
		return wrapped
	case slices.ContainsFunc(statements, func(s Statement) bool { return !s.Alone() }):
		r.note("%s cannot run in a transaction, so each statement of its file is taken to run alone. Flyway does that with mixed=true, and else refuses the file.", statements[alone].Place)
	}
	return unwrapped
}

// notSQL is what Django's sqlmigrate prints for RunPython.
var notSQL = regexp.MustCompile(`^-- (THIS OPERATION|MIGRATION NOW PERFORMS OPERATION THAT) CANNOT BE WRITTEN AS SQL`)

func (r *reader) findGaps(s section) {
	at := s.Place
	for line := range strings.Lines(s.text) {
		if notSQL.MatchString(line) {
			r.Gaps = append(r.Gaps, Gap{at, "Django runs Python code here, and what that writes cannot be seen."})
		}
		at.Line++
	}
}
