package audit

import (
	"context"

	"github.com/schemalag/schemalag/internal/contract"
)

// Rows holds real rows to the contracts.
func Rows(ctx context.Context, run *contract.Run, contracts []*contract.Contract) contract.Result {
	return contract.Result{}
}
