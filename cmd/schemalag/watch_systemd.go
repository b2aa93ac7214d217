package main

import (
	"context"

	"github.com/schemalag/schemalag/internal/monitor"
)

func superviseBySystemd(context.Context, monitor.Daemon) error { return nil }
