package twin

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// subscribe starts each link from now on, with production's tables, options and owner.
func (s *Stage) subscribe(ctx context.Context) error {
	for i, link := range s.twin.links {
		name, slot := ident.Quote(link.Name), cmp.Or(link.Slot, fmt.Sprintf("schemalag_twin_%d", i+1))
		if _, err := s.pub.keeper.Exec(ctx, "SELECT pg_catalog.pg_create_logical_replication_slot($1, 'pgoutput')", slot); err != nil {
			return err
		}
		options := fmt.Sprintf("connect = false, slot_name = %s, binary = %t", ident.Literal(slot), link.Binary) +
			when(link.TwoPhase && s.sub.server.Major >= 15, ", two_phase = true")
		if s.sub.server.Major >= 16 {
			options += fmt.Sprintf(", password_required = false, run_as_owner = %t", link.RunAsOwner) + when(link.LocalOnly, ", origin = none")
		}
		// Before 16 only a superuser can be given a subscription, though any role can keep one.
		owner := ident.Quote(link.Owner)
		lend := s.sub.server.Major < 16 && (!s.twin.options.Superuser || !s.sub.site.role(link.Owner).Superuser)
		if err := do(ctx, s.sub.keeper,
			fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION %s PUBLICATION %s WITH (%s)", name, ident.Literal(s.twin.conninfo()), ident.List(link.Publications), options),
			when(lend, "ALTER ROLE "+owner+" SUPERUSER;")+"ALTER SUBSCRIPTION "+name+" OWNER TO "+owner+when(lend, "; ALTER ROLE "+owner+" NOSUPERUSER"),
		); err != nil {
			return err
		}
		tables := make([]string, len(link.Tables))
		for i, table := range link.Tables {
			tables[i] = table.String()
		}
		if _, err := s.sub.keeper.Exec(ctx, script("subscribe_tables", nil), link.Name, tables); err != nil {
			return err
		}
		if err := do(ctx, s.sub.keeper, "ALTER SUBSCRIPTION "+name+" ENABLE"); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) disableAsInProduction(ctx context.Context) error {
	for _, link := range s.twin.links {
		if err := do(ctx, s.sub.keeper, when(link.Disabled, "ALTER SUBSCRIPTION "+ident.Quote(link.Name)+" DISABLE")); err != nil {
			return err
		}
	}
	return nil
}

// SetEnabled enables or disables all subscriptions of the stage.
func (s *Stage) SetEnabled(ctx context.Context, enabled bool) error {
	s.running.Lock()
	defer s.running.Unlock()
	action := diff.DisableSubscription
	if enabled {
		action = diff.EnableSubscription
	}
	rows, _ := s.sub.keeper.Query(ctx, "SELECT subname::pg_catalog.text FROM pg_catalog.pg_subscription WHERE subenabled <> $1", enabled)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for i := 0; err == nil && i < len(names); i++ {
		err = do(ctx, s.sub.keeper, diff.Step{Action: action, Object: diff.Object{Name: names[i]}}.SQL())
	}
	return err
}

// unsubscribe drops the subscriptions. Their slots go with the publisher's database.
func (h *host) unsubscribe(ctx context.Context) error {
	rows, _ := h.home.Query(ctx, "SELECT subname::pg_catalog.text FROM pg_catalog.pg_subscription")
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(names) == 0 {
		return err
	}
	// A statement that was given up on may still hold a lock that a worker waits for.
	if _, err := h.home.Exec(ctx, script("evict", nil)+" AND backend_type = 'client backend'", h.site.Database.Name); err != nil {
		return err
	}
	conn, err := h.connect(ctx, h.site.Database.Name, h.admin, housekeeping)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, name := range names {
		alter := "ALTER SUBSCRIPTION " + ident.Quote(name)
		if err := do(ctx, conn, alter+" DISABLE", alter+" SET (slot_name = NONE)", "DROP SUBSCRIPTION "+ident.Quote(name)); err != nil {
			return err
		}
	}
	return nil
}
