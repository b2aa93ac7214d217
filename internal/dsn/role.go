package dsn

import (
	"slices"
)

// As returns the same database under another login. With no password, libpq's
// other sources are tried, such as ~/.pgpass.
func (d DSN) As(role, password string) (DSN, error) {
	if d.IsZero() {
		return d, nil
	}
	config, err := parse(d.text())
	if err != nil {
		return DSN{}, err
	}
	f, _ := cut(d.text()) // Parse has accepted it
	f.user, f.password = "", ""
	f.settings = slices.DeleteFunc(f.settings, func(s setting) bool {
		return slices.Contains([]string{"user", "password", "dbname", "database"}, s.key)
	})
	add := func(key, value string) { f.settings = append(f.settings, setting{text: key + "=" + f.quote(value)}) }
	add("dbname", config.Database) // left out, it would follow the role
	if add("user", role); password != "" {
		add("password", password)
	}
	return Parse(f.String())
}
