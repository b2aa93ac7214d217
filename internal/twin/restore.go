package twin

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pgerr"
)

// reaching are extensions whose functions open connections or files, or start jobs.
var reaching = []string{
	"adminpack", "aws_lambda", "aws_s3", "citus", "dblink", "file_fdw", "http", "pg_background", "pg_cron", "pg_curl",
	"pg_net", "pglogical", "plproxy", "postgres_fdw", "xml2",
}

// restoring are the settings that a dump is written for.
var restoring = map[string]string{
	"search_path": "public", "check_function_bodies": "off", "client_min_messages": "error", "synchronous_commit": "off",
	"datestyle": "ISO", "intervalstyle": "postgres",
}

// furnish makes the roles and the template.
func (h *host) furnish(ctx context.Context, links []Link, conninfo string) error {
	if err := h.createRoles(ctx, links); err != nil {
		return fmt.Errorf("create the roles of the twin's %s: %w", h.side, err)
	}
	if err := h.copySettings(ctx, "ALL", h.site.Database.Settings); err != nil {
		return err
	}
	for _, role := range h.site.Roles {
		if err := h.copySettings(ctx, ident.Quote(role.Name), role.Settings); err != nil {
			return err
		}
	}
	if err := h.createTemplate(ctx); err != nil {
		return err
	}
	keeper, err := h.connect(ctx, templateDB, h.admin, housekeeping)
	if err != nil {
		return err
	}
	defer keeper.Close(ctx)
	if err := do(ctx, keeper, script("guard", []string{h.admin, conninfo, inertServer, staysHome}),
		when(h.server.Major < 15, "ALTER SCHEMA public OWNER TO "+ident.Quote(h.site.Founder))); err != nil {
		return err
	}
	if err := h.restore(ctx, keeper); err != nil {
		return err
	}
	if err := h.settleOwners(ctx, keeper); err != nil {
		return err
	}
	if h.template, err = readCatalog(ctx, keeper); err != nil {
		return err
	}
	h.invented = map[catalog.Name]Sample{}
	return h.saveRoles(ctx)
}

// restore runs the schema as the migrator. What fails becomes a doubt.
func (h *host) restore(ctx context.Context, keeper *pgx.Conn) error {
	// A bundle may have been edited, so its statements are sifted again.
	var statements []migration.Statement
	if len(h.site.Schema) > 0 {
		var err error
		if statements, err = migration.ReadDump("the "+string(h.side)+"'s schema", strings.Join(h.site.Schema, ";\n")+";\n"); err != nil {
			return err
		}
	}
	conn, err := h.connect(ctx, templateDB, migratorRole, restoring)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	m := &migrator{h, conn}
	var refreshes []string
	for _, s := range sift(h.side, statements, &h.remarks) {
		if s.Begins("CREATE EXTENSION") {
			if err := h.createExtension(ctx, keeper, s); err != nil {
				return err
			}
			continue
		}
		err := m.run(ctx, s)
		switch refused := pgerr.Refusal(err); {
		case err == nil && s.Begins("CREATE MATERIALIZED VIEW"):
			refreshes = append(refreshes, "REFRESH MATERIALIZED VIEW "+objectOf(s).String())
		case err == nil:
		case refused == nil:
			return fmt.Errorf("restore %s on the twin's %s: %w", objectOf(s), h.side, err)
		case refused.Code == duplicateSchema:
		case refused.Code == insufficientPrivilege && s.Begins("GRANT", "REVOKE"): // on a part of an extension
		default:
			remedy := "Look at how the migration bears on it by hand."
			if h.needsSuperuser(refused) {
				remedy = "If you trust the schema and the migration, use --superuser."
			}
			h.doubt(objectOf(s), remedy, "The twin's %s lacks %s, or a part of it: %s.", h.side, objectOf(s), ident.Printable(refused.Message))
		}
	}
	for _, sql := range refreshes { // One that stays empty fails only a migration that reads it.
		if err := m.send(ctx, migration.Statement{SQL: sql}); err != nil && pgerr.Refusal(err) == nil {
			return err
		}
	}
	return nil
}

func (h *host) createExtension(ctx context.Context, keeper *pgx.Conn, s migration.Statement) error {
	err := s.Exec(ctx, keeper.PgConn())
	if refused := pgerr.Refusal(err); refused != nil {
		return h.missingExtension(nameAfter(s, "EXTENSION"), refused.Message)
	}
	if err != nil || h.options.Superuser {
		return err
	}
	return do(ctx, keeper, script("seal", reaching))
}

func (h *host) missingExtension(name, why string) error {
	return &Unbuildable{
		fmt.Sprintf("The %s needs the extension %s, which the twin cannot create: %s.", h.side, ident.Quote(name), ident.Printable(why)),
		fmt.Sprintf("Install %s for the PostgreSQL %d in %s.", ident.Quote(name), h.server.Major, h.server.BinDir),
	}
}

// settleOwners chooses the owner of new objects, and hands it those that have none.
func (h *host) settleOwners(ctx context.Context, keeper *pgx.Conn) error {
	owners := map[string]int{}
	var role string
	var count int
	rows, _ := keeper.Query(ctx, "SELECT pg_catalog.pg_get_userbyid(relowner), count(*) FROM pg_catalog.pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p') GROUP BY 1")
	if _, err := pgx.ForEachRow(rows, []any{&role, &count}, func() error { owners[role] = count; return nil }); err != nil {
		return err
	}
	if err := h.chooseOwner(ctx, owners); err != nil {
		return err
	}
	rows, _ = keeper.Query(ctx, script("finish", []string{h.owner, migratorRole}))
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	if err := do(ctx, keeper, statements...); err != nil {
		return err
	}
	return h.handOver(ctx, keeper)
}

// handOver gives what the migrator has made to the owner.
func (h *host) handOver(ctx context.Context, keeper *pgx.Conn) error {
	err := do(ctx, keeper, h.adoption(), "REASSIGN OWNED BY "+migratorRole+" TO "+ident.Quote(h.owner))
	// An event trigger can belong only to a superuser, and a migration may have dropped the owner.
	if pgerr.Code(err) == insufficientPrivilege && h.options.Superuser || pgerr.Code(err) == undefinedObject {
		return nil
	}
	return err
}
