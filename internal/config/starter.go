package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/internal/dsn"
)

const starterTail = `    # subscription: orders_sub   # if only one of the subscriptions matters
    # exclude: ["audit.*", "*_tmp"]

# Where alerts go. SCHEMALAG_SLACK_WEBHOOK works too. Try it with: schemalag notify test
# notify:
#   slack:
#     webhook_file: slack-webhook.txt

# The defaults:
# schedule: "*/15 * * * *"   # full snapshots, in UTC
# probe_interval: 1s         # how often to ask whether a catalog changed
# stream: auto               # watch the stream too, if the role may replicate
# grace: 0                   # how long predicted trouble may last before it alerts
# remind: 4h                 # 0 for no reminders
# rows:                      # when watch compares the tables' rows, which takes SELECT
#   schedule: off            # or "0 3 * * *" for every night
#   triggered: on            # after a table is rewritten, or conflicts are counted
#   budget: 30s              # how long one comparison may read
`

// Starter returns a short commented config file for one pair, of which one
// side may be zero. Passwords are left out. An empty name gives "main".
func Starter(name string, publisher, subscriber dsn.DSN) (string, error) {
	if publisher.IsZero() && subscriber.IsZero() {
		return "", errors.New("a config needs a publisher or a subscriber")
	}
	var l loader
	name = parsed(&l, parseName, "", setting{text: cmp.Or(strings.TrimSpace(name), "main"), origin: "the link's name"})
	if l.err != nil {
		return "", l.err
	}
	// YAML reads every escape that %q writes for valid UTF-8.
	head := fmt.Sprintf("# Settings for schemalag. Paths are relative to this file.\nversion: %s\n\nlinks:\n  - name: %q\n", fileVersion, name)
	return head + starterSide("publisher", publisher) + starterSide("subscriber", subscriber) + starterTail, nil
}

func starterSide(key string, d dsn.DSN) string {
	if d.IsZero() {
		return fmt.Sprintf("    # %s: postgres://user@host:5432/db\n", key)
	}
	text, hadPassword := d.WithoutPassword()
	line := fmt.Sprintf("    %s: %q\n", key, text)
	if !hadPassword {
		return line
	}
	return "    # The password is left out. Put it in ~/.pgpass (host:port:db:user:password, mode 0600),\n" +
		"    # or put the whole connection string in a file and name that as " + key + "_file.\n" + line
}
