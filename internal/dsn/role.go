package dsn

import (
	"net/url"
	"slices"
	"strings"
)

var keywordEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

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
	f, _ := cut(d.text()) // it has parsed, or is empty
	var settings []string
	for _, s := range f.settings {
		if !slices.Contains([]string{"user", "password", "dbname", "database"}, s.key) {
			settings = append(settings, s.text)
		}
	}
	add := func(key, value string) {
		if f.scheme == "" {
			settings = append(settings, key+"='"+keywordEscaper.Replace(value)+"'")
		} else {
			settings = append(settings, key+"="+strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
		}
	}
	if config.Database == "" { // it would follow the role
		config.Database = config.User
	}
	add("dbname", config.Database)
	if add("user", role); password != "" {
		add("password", password)
	}
	if f.scheme == "" {
		return Parse(strings.Join(settings, " "))
	}
	return Parse(f.scheme + f.location + "?" + strings.Join(settings, "&"))
}
