package main

import (
	"context"

	"github.com/schemalag/schemalag/internal/monitor"
)

func listen(context.Context, monitor.Daemon) error { return nil }
