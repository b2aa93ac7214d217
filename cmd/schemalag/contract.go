package main

type contractCmd struct {
	Init   contractInitCmd   `cmd:"" help:"Draft a contract from the live catalog."`
	Lint   contractLintCmd   `cmd:"" help:"Name the parts of a promise that are missing. Needs no database."`
	Matrix contractMatrixCmd `cmd:"" help:"Show writer versions against reader versions."`
	Shadow contractShadowCmd `cmd:"" help:"Run the old and the new reader over the same recent rows."`
}
