package config

import (
	"errors"

	"github.com/schemalag/schemalag/internal/dsn"
)

// Load reads the file at path, unless path is empty, then the environment
// through getenv (usually os.Getenv), then the flags.
func Load(path string, getenv func(string) string, flags Overrides) (*Config, error) {
	return nil, errors.ErrUnsupported
}

// Starter returns a short commented config file for one pair, without passwords.
func Starter(name string, publisher, subscriber dsn.DSN) (string, error) {
	return "", errors.ErrUnsupported
}
