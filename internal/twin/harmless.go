package twin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/migration"
)

// tameExtensions only compute.
var tameExtensions = []string{
	"amcheck", "autoinc", "bloom", "btree_gin", "btree_gist", "citext", "cube", "dict_int", "dict_xsyn", "earthdistance", "fuzzystrmatch",
	"hstore", "insert_username", "intagg", "intarray", "isn", "lo", "ltree", "moddatetime", "pg_buffercache", "pg_stat_statements", "pg_trgm",
	"pgcrypto", "pgrowlocks", "pgstattuple", "postgis", "seg", "sslinfo", "tablefunc", "tcn", "tsm_system_rows", "tsm_system_time",
	"unaccent", "uuid-ossp", "vector",
}

var (
	ownerClause   = regexp.MustCompile(`(?i)\sOWNER\s+TO\s+` + namePattern + `$`)
	triggerClause = regexp.MustCompile(`(?i)\s(?:EN|DIS)ABLE\s+TRIGGER\s+ALL$`)
	// A name in Unicode escapes could be any.
	escapedName = regexp.MustCompile(`(?i)\bU&`)
	// The end of a comment could pass for the start of a last clause.
	lateComment = regexp.MustCompile(`(?i)--.*\b(?:OWNER|ENABLE|DISABLE)\b`)
	// tameSettings may be set for a role.
	tameSettings = slices.Concat(shapingSettings, []string{"statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout", "work_mem"})
)

// harmless reports whether a statement may run with a superuser's rights: it is of
// a kind that evaluates nothing that a user wrote, and gives no right that reaches
// outside the database.
func harmless(s migration.Statement, admin string) bool {
	verb := s.Begins("CREATE", "ALTER", "DROP")
	var tame func(names []string) bool
	always := func([]string) bool { return true }
	without := func(words ...string) func([]string) bool {
		return func(names []string) bool { return !overlap(names, words) }
	}
	switch kind := subject(s); {
	case changesOwner(s), verb && kind.Begins("SUBSCRIPTION"), s.Begins("COMMENT ON EXTENSION"):
		tame = always
	case s.Begins("ALTER TABLE"):
		if triggerClause.MatchString(s.SQL) && len(s.Parts()) == 1 {
			tame = always
		}
	case s.Begins("SET SESSION_REPLICATION_ROLE", "SET LOCAL SESSION_REPLICATION_ROLE", "SET SESSION SESSION_REPLICATION_ROLE", "RESET SESSION_REPLICATION_ROLE"):
		tame = always
	case verb && kind.Begins("PUBLICATION"):
		tame = without("where")
	case s.Begins("DROP EXTENSION"):
		tame = without("plpgsql") // The guard is written in it.
	case verb && kind.Begins("EXTENSION"):
		if slices.Contains(tameExtensions, nameAfter(s, "EXTENSION")) {
			tame = without("add", "drop")
		}
	case verb && kind.Begins("ROLE", "USER", "GROUP"):
		if !slices.Contains(s.Words, "SET") || slices.Contains(tameSettings, nameAfter(s, "SET")) {
			tame = without("superuser", "createrole", "createuser", "replication", "mapping", "current_user", "current_role", "session_user", migratorRole)
		}
	case s.Begins("GRANT", "REVOKE"):
		tame = without("on", "current_user", "current_role", "session_user", migratorRole)
	}
	if tame == nil || escapedName.MatchString(s.SQL) || lateComment.MatchString(s.SQL) {
		return false
	}
	names := s.Names()
	return tame(names) && !slices.Contains(names, admin) && !slices.ContainsFunc(names, powerful)
}

// powerful reports whether a name is that of a predefined role that reaches further than the database.
func powerful(name string) bool {
	return strings.HasPrefix(name, "pg_") && (strings.Contains(name, "_server_") || strings.HasPrefix(name, "pg_signal_") || name == "pg_create_subscription")
}

// changesOwner reports whether a statement does that and nothing else.
func changesOwner(s migration.Statement) bool {
	return s.Begins("ALTER") && ownerClause.MatchString(s.SQL) && (about(s, "FUNCTION", "PROCEDURE", "ROUTINE", "AGGREGATE", "OPERATOR") || !strings.Contains(s.SQL, ","))
}
