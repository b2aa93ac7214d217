package doctor

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgerr"
)

//go:embed sql/unreadable.sql
var unreadableSQL string

// The SQLSTATE codes that have a meaning here.
const (
	codeInsufficientPrivilege = "42501"
	codeTooManyConnections    = "53300"
	codeLockNotAvailable      = "55P03"
)

func (e *exam) catalog(ctx context.Context) {
	var err error
	switch e.snapshot, err = catalog.Read(ctx, e.conn); {
	case err == nil:
		e.note(Catalog, OK, "The catalog can be read, which is all that check needs to predict trouble and see a halt.")
	case pgerr.Code(err) == codeInsufficientPrivilege:
		e.note(Catalog, Problem, "The role may not read the catalog: %v", err).Grants = e.catalogGrants(ctx)
	case pgerr.Code(err) == codeLockNotAvailable:
		e.note(Catalog, Unknown, "A catalog is locked, as during VACUUM FULL. Try again later: %v", err)
	default:
		e.note(Catalog, Unknown, "The catalog could not be read: %v", err)
	}
}

// catalogGrants gives back what everyone may read unless it has been revoked.
func (e *exam) catalogGrants(ctx context.Context) (grants []string) {
	var unreadable struct {
		Role     string   `json:"role"`
		Catalogs []string `json:"catalogs"`
	}
	if e.ask(ctx, unreadableSQL, &unreadable) != nil {
		return nil // the check already names the first that was refused
	}
	for _, name := range unreadable.Catalogs {
		right := "SELECT"
		if name == "pg_subscription" {
			right += " (" + subscriptionColumns(e.major) + ")"
		}
		grants = append(grants, fmt.Sprintf("GRANT %s ON pg_catalog.%s TO %s;", right, name, ident.Quote(unreadable.Role)))
	}
	return grants
}

// subscriptionColumns leaves out subconninfo, which can hold a password.
func subscriptionColumns(major int) string {
	columns := "oid, subdbid, subname, subowner, subenabled, subbinary, subslotname, subpublications"
	if major >= 15 {
		columns += ", subdisableonerr, subtwophasestate"
	}
	if major >= 16 {
		columns += ", subrunasowner, suborigin"
	}
	return columns
}

func (e *exam) quotedRole() string { return ident.Quote(e.facts.Role) }

func (e *exam) role() {
	if !e.facts.Superuser {
		e.note(Role, OK, "%s is not a superuser.", e.quotedRole())
		return
	}
	e.note(Role, Advice, "%s is a superuser, which is more than is needed: LOGIN is enough for check.", e.quotedRole()).
		Fix = []string{"CREATE ROLE schemalag LOGIN;", "-- Give it a password, connect as that role, and run doctor again."}
}

func (e *exam) monitoring() {
	if e.facts.Monitor {
		e.note(Monitoring, OK, "The role has pg_monitor.")
		return
	}
	check := e.note(Monitoring, Advice, "Optional: pg_monitor shows how far each subscriber has come. It also shows other sessions' queries.")
	switch grant := "GRANT pg_monitor TO " + e.quotedRole(); {
	case e.facts.Inherit:
		check.Grants = []string{grant + ";"}
	case e.major >= 16:
		check.Grants = []string{grant + " WITH INHERIT TRUE;"}
	default:
		check.Message += " It takes INHERIT, which holds for the role's other memberships too."
		check.Grants = []string{grant + ";", "ALTER ROLE " + e.quotedRole() + " INHERIT;"}
	}
}

func (e *exam) origin() {
	var grants []string
	if !e.facts.OriginView {
		grants = append(grants, "GRANT SELECT ON pg_catalog.pg_replication_origin_status TO "+e.quotedRole()+";")
	}
	if !e.facts.OriginFunction {
		grants = append(grants, "GRANT EXECUTE ON FUNCTION pg_catalog.pg_show_replication_origin_status() TO "+e.quotedRole()+";")
	}
	if len(grants) == 0 {
		e.note(Origin, OK, "The role can read pg_replication_origin_status.")
		return
	}
	e.note(Origin, Advice, "Optional: it takes pg_replication_origin_status to tell waiting transactions from applied ones, also for verify. "+
		"With that and SELECT on a table, a conflicting row can be named.").Grants = grants
}
