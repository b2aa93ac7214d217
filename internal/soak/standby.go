package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/schemalag/schemalag/internal/sandbox"
)

// standbySlot is the physical one.
const standbySlot = "standby"

// keepsSlots reports whether a standby of that version can take logical slots over.
func keepsSlots(major int) bool { return major >= 17 }

func socketDir(server *sandbox.Server) string { return filepath.Dir(server.Socket()) }

// rebuildStandby makes the stopped host a copy of the primary, and starts it.
func (c *cluster) rebuildStandby(ctx context.Context) error {
	data := filepath.Join(socketDir(c.standby), "data")
	if err := os.RemoveAll(data); err != nil {
		return err
	}
	// The primary runs the program, so that the files belong to the servers' user.
	backup := fmt.Sprintf(`"%s" --dbname "%s" --pgdata %s --slot %s --create-slot --write-recovery-conf --checkpoint fast --no-sync`,
		c.primary.Tool("pg_basebackup"), adminDSN(c.primary), data, standbySlot)
	if err := execute(ctx, c.primary, "COPY (SELECT WHERE false) TO PROGRAM $$"+backup+"$$"); err != nil {
		return err
	}
	return c.standby.Restart(ctx)
}

// awaitStandby waits until the standby could take over. The subscription must be running.
func (c *cluster) awaitStandby(ctx context.Context) error {
	if !keepsSlots(c.primary.Major) {
		return awaitSQL(ctx, "the standby to stream", c.standby, "SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')")
	}
	return await(ctx, "the standby's copy of the slot", func(ctx context.Context) (synced bool, err error) {
		// The copy lasts once the slot has moved past it, which takes such a record.
		if err := execute(ctx, c.primary, "SELECT pg_log_standby_snapshot()"); err != nil {
			return false, err
		}
		err = query(ctx, c.standby, "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE synced AND NOT temporary)", &synced)
		return synced, err
	})
}

// promote puts the standby in the place of the stopped primary, and points the subscription to it.
func (c *cluster) promote(ctx context.Context) error {
	c.primary, c.standby = c.standby, c.primary
	steps := []statement{{publisher, "SELECT pg_promote(true, 170)"}}
	if !keepsSlots(c.primary.Major) {
		steps = append(steps, statement{publisher, "SELECT pg_create_logical_replication_slot('" + subscription + "', 'pgoutput')"})
	}
	if err := c.apply(ctx, "", steps); err != nil {
		return err
	}
	return execute(ctx, c.sub, fmt.Sprintf("ALTER SUBSCRIPTION %s CONNECTION '%s'", subscription, adminDSN(c.primary)))
}
