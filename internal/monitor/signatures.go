package monitor

import "context"

// signatureWatch is what a loop keeps between two readings of the statistics.
type signatureWatch struct{}

func (l *loop) tendSignatures(context.Context) {}
