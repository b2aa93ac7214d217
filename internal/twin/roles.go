package twin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgerr"
)

// The twin's own roles, beside its superuser. Both are members of all of production's.
const (
	migratorRole = "schemalag_migrator"
	writerRole   = "schemalag_writer"
)

var (
	// shapingSettings are the only settings that are copied.
	shapingSettings = []string{"bytea_output", "datestyle", "extra_float_digits", "intervalstyle", "lc_monetary", "search_path", "timezone"}
	// tameRoles are the predefined roles whose rights end at the database.
	tameRoles = []string{"pg_read_all_data", "pg_write_all_data", "pg_monitor", "pg_read_all_settings", "pg_read_all_stats", "pg_stat_scan_tables"}
)

// createRoles makes production's roles. A superuser becomes an ordinary role that
// bypasses row security and is a member of the others, which gives it the same
// rights on tables and none outside them.
func (h *host) createRoles(ctx context.Context, links []Link) error {
	var create, grant strings.Builder
	h.site.Roles = slices.DeleteFunc(slices.Clone(h.site.Roles), func(r Role) bool { return r.Name == migratorRole || r.Name == writerRole })
	for _, r := range h.site.Roles {
		name := ident.Quote(r.Name)
		fmt.Fprintf(&create, "CREATE ROLE %s LOGIN%s%s%s;", name, when(r.BypassRLS || r.Superuser, " BYPASSRLS"),
			when(r.NoInherit && !r.Superuser, " NOINHERIT"), when(r.Superuser && h.options.Superuser, " SUPERUSER"))
		if r.Superuser {
			h.holders = append(h.holders, r.Name)
			fmt.Fprintf(&grant, "GRANT pg_read_all_data, pg_write_all_data, pg_monitor TO %s;", name)
			continue
		}
		for _, m := range r.MemberOf {
			if slices.Contains(tameRoles, m.Role) || h.site.has(m.Role) && !strings.HasPrefix(m.Role, "pg_") {
				options := fmt.Sprintf(" WITH INHERIT %t, SET %t", !m.NoInherit, !m.NoSet)
				fmt.Fprintf(&grant, "GRANT %s TO %s%s;", ident.Quote(m.Role), name, when(h.server.Major >= 16, options))
			}
		}
	}
	// Memberships cannot form a circle, so of several superusers only the first gets all.
	rank := func(role string) int {
		return slices.IndexFunc(links, func(l Link) bool { return l.Owner == role })
	}
	slices.SortStableFunc(h.holders, func(a, b string) int { return rank(b) - rank(a) })
	h.holders = append(h.holders, migratorRole, writerRole)
	fmt.Fprintf(&create, `CREATE ROLE %s LOGIN%s; CREATE ROLE %s LOGIN BYPASSRLS IN ROLE pg_read_all_data, pg_write_all_data;
		ALTER ROLE %[3]s SET session_replication_role = replica;`, migratorRole, when(h.options.Superuser, " SUPERUSER"), writerRole)
	if h.server.Major >= 16 { // Before that, CREATEROLE could grant pg_execute_server_program.
		fmt.Fprintf(&create, "ALTER ROLE %s CREATEROLE; ALTER ROLE %[1]s SET createrole_self_grant = 'set, inherit';", migratorRole)
	}
	return do(ctx, h.home, create.String()+grant.String()+h.adoption())
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// adoption returns the statement that makes the holders members of any new role.
func (h *host) adoption() string { return "DO " + ident.Literal(script("adopt", h.holders)) }

// chooseOwner takes the role that owns the most tables for the one that runs
// migrations in production, and gives the migrator its settings.
func (h *host) chooseOwner(ctx context.Context, owners map[string]int) error {
	delete(owners, migratorRole)
	delete(owners, h.admin)
	h.owner = h.site.Database.Owner
	if len(owners) > 0 {
		h.owner = slices.MaxFunc(slices.Sorted(maps.Keys(owners)), func(a, b string) int { return owners[a] - owners[b] })
	}
	if len(owners) > 1 {
		h.note("The %s's tables have several owners. What the migration creates there is taken to belong to %s.", h.side, ident.Quote(h.owner))
	}
	owner := h.site.role(h.owner)
	own := map[string]string{}
	maps.Copy(own, owner.Settings)
	path := cmp.Or(own["search_path"], h.site.Database.Settings["search_path"], `"$user", public`)
	own["search_path"] = strings.ReplaceAll(path, `"$user"`, ident.Quote(h.owner))
	if err := h.copySettings(ctx, migratorRole, own); err != nil {
		return err
	}
	return do(ctx, h.home, when(owner.Superuser || owner.BypassRLS, "ALTER ROLE "+migratorRole+" BYPASSRLS"))
}

// copySettings gives settings to a role, which is quoted or ALL.
func (h *host) copySettings(ctx context.Context, role string, settings map[string]string) error {
	for _, name := range shapingSettings {
		value, ok := settings[name]
		if !ok {
			continue
		}
		// FROM CURRENT keeps a list as it is written.
		err := do(ctx, h.home, fmt.Sprintf("SELECT pg_catalog.set_config('%s', %s, true); ALTER ROLE %s SET %[1]s FROM CURRENT", name, ident.Literal(value), role))
		if pgerr.Refusal(err) != nil {
			h.lacks(name+" "+value, h.other.Database.Settings[name] == value)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// roleCatalogs belong to the server, so that a stage's changes to them outlive its database.
var roleCatalogs = []string{"pg_authid", "pg_auth_members", "pg_db_role_setting"}

func (h *host) saveRoles(ctx context.Context) error {
	return do(ctx, h.home, script("save_roles", roleCatalogs))
}

func (h *host) resetRoles(ctx context.Context) error {
	return do(ctx, h.home, script("reset_roles", roleCatalogs))
}
