package sandbox

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// defaults make a small server that replicates, retries quickly and keeps nothing safe.
var defaults = map[string]string{
	"wal_level":                   "logical",
	"fsync":                       "off",
	"full_page_writes":            "off",
	"shared_buffers":              "32MB",
	"wal_retrieve_retry_interval": "100ms",
	"wal_writer_delay":            "10ms",
	"timezone":                    "UTC",
	"log_timezone":                "UTC",
	"log_checkpoints":             "off",
	"log_line_prefix":             "%m [%p] [%b] %q%u@%d ",
}

// fixed names the settings that keep the server private and reachable.
var fixed = []string{"listen_addresses", "port", "unix_socket_directories"}

var (
	settingName  = regexp.MustCompile(`^[a-z_][a-z0-9_.]*$`)
	valueEscaper = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`, "\r", `\r`)
)

// renderSettings returns lines for postgresql.conf, where ALTER SYSTEM can still override them.
func renderSettings(overrides map[string]string) (string, error) {
	settings := maps.Clone(defaults)
	for name, value := range overrides {
		name = strings.ToLower(name)
		switch {
		case !settingName.MatchString(name):
			return "", fmt.Errorf("%q is not the name of a setting", name)
		case slices.Contains(fixed, name):
			return "", fmt.Errorf("%s cannot be set: a sandbox server listens only on its private socket", name)
		}
		settings[name] = value
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&text, "%s = '%s'\n", name, valueEscaper.Replace(settings[name]))
	}
	return text.String(), nil
}
