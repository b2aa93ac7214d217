package main

import (
	"context"

	"github.com/schemalag/schemalag/internal/monitor"
)

func refreshAlertmanager(context.Context, monitor.Daemon) error { return nil }
