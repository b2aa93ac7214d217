package demo

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/schemalag/schemalag/internal/sandbox"
)

var (
	libpqVariable = regexp.MustCompile(`^PG[A-Z][A-Z_]*$`)
	ownVariable   = regexp.MustCompile(`^SCHEMALAG_(CONFIG|(PUBLISHER|SUBSCRIBER)_FILE|SLACK_\w+|WEBHOOK(_FILE)?)$`)
	plainWord     = regexp.MustCompile(`^[\w./-]+$`)
)

// drifts are shell commands that each cause one more finding.
var drifts = []string{
	`db2 -c 'ALTER TABLE products ALTER title TYPE varchar(10)'`,
	`db2 -c 'ALTER TABLE orders ADD CHECK (quantity <= 5)'`,
	`db1 -c 'ALTER TABLE customers RENAME email TO mail'`,
}

// invite tells how to use the servers that are left running, and returns the
// commands. The variables to unset would point at the user's own servers or Slack.
func (s *story) invite(program string, unset []string) (commands []string) {
	offer := func(lead string, lines ...string) {
		s.paragraph(lead)
		for _, line := range lines {
			s.say("%s", line)
		}
		commands = append(commands, lines...)
	}
	var setUp []string
	if len(unset) > 0 {
		setUp = append(setUp, "unset "+strings.Join(unset, " "))
	}
	setUp = append(setUp,
		"export SCHEMALAG_PUBLISHER="+shellWord(s.pair.pub.DSN(shop, monitorRole)),
		"export SCHEMALAG_SUBSCRIBER="+shellWord(s.pair.sub.DSN(shop, monitorRole)))
	for _, db := range s.pair.both() {
		setUp = append(setUp, fmt.Sprintf(`%s() { %s -X %s "$@"; }`, db.name, shellWord(db.Tool("psql")), shellWord(db.DSN(shop, sandbox.Superuser))))
	}
	offer("The servers are still running. Paste this into a shell; db1 and db2 then open psql on them:", setUp...)
	offer("Some drifts to try:", drifts...)
	// The state goes with the publisher's folder.
	state := " --state-dir " + shellWord(stateBeside(s.pair.pub.LogPath()))
	offer("See what schemalag makes of them, once or until Ctrl-C:", shellWord(program)+" check"+state, shellWord(program)+" watch"+state)
	offer("To stop the servers and remove their files:", s.pair.sub.StopCommand()+"; "+s.pair.pub.StopCommand())
	return commands
}

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
