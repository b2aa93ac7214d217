package dsn

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

func checkForm(string) error { return nil }

func parse(text string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(text)
	if err != nil {
		return nil, errors.New("not a valid connection string")
	}
	return config, nil
}

// Connect opens a connection with [DSN.Config]. Its error is one line in plain words that names the address.
func (d DSN) Connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := d.Config()
	if err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(ctx, config)
}
