package monitor

import (
	"context"
	"time"

	"github.com/schemalag/schemalag/internal/status"
)

// notice is what a loop has last published.
type notice struct{}

// publish puts the pair's status on the board.
func (l *loop) publish(context.Context) {
	l.board.Post(status.Pair{Name: l.pair.Name, At: time.Now()})
}
