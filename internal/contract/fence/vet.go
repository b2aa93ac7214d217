package fence

import (
	"fmt"
	"regexp"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

// MaxSQL bounds one piece of a contract's SQL, in bytes.
const MaxSQL = 64 << 10

// outlasting matches the functions whose effect a read-only transaction does not
// stop or a rollback undo, and those that run SQL which they are given as text.
var outlasting = regexp.MustCompile(`^(dblink.*|lo_.*|lowrite|nextval|setval|set_config|pg_notify|query_to_xml.*|ts_stat|ts_rewrite|` +
	`pg_(try_)?advisory_.*|pg_(terminate|cancel)_backend|pg_logical_.*|pg_.*_replication_slot.*|pg_replication_(slot|origin)_.*|` +
	`pg_stat_reset.*|pg_stat_statements_reset|pg_reload_conf|pg_switch_wal|pg_promote|pg_current_xact_id|txid_current|` +
	`pg_read_.*file|pg_file_.*|pg_ls_.*|pg_backup_.*|pg_wal_replay_.*|pg_create_restore_point)$`)

// Vet parses an expression or a SELECT, and refuses one that would change something.
func Vet(text string) (sqlparse.Query, error) {
	if len(text) > MaxSQL {
		return sqlparse.Query{}, fmt.Errorf("the SQL is longer than %d KiB", MaxSQL>>10)
	}
	q, err := sqlparse.ParseQuery(text)
	if err != nil {
		return sqlparse.Query{}, err
	}
	for _, f := range q.Functions {
		if outlasting.MatchString(f.Name) {
			return sqlparse.Query{}, fmt.Errorf("the SQL calls %s, which acts outside a read-only transaction", f.Name)
		}
	}
	return q, nil
}

// Scalar returns a query as an expression, in which it can refer to the columns around it.
func Scalar(q sqlparse.Query) string { return "(" + q.SQL + "\n)" }
