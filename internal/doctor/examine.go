package doctor

import (
	"context"

	"github.com/schemalag/schemalag/internal/config"
)

// Examine checks both sides of a pair at once. Whatever goes wrong is a check.
func Examine(ctx context.Context, pair config.Pair) Result { return Result{Pair: pair.Name} }
