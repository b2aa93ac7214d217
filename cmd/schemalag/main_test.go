package main

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than cores can run. -parallel still wins.
	if err := flag.Set("test.parallel", "10"); err != nil {
		panic(err)
	}
	pgtest.Main(m)
}

func TestBadUsage(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	for line, want := range map[string]string{
		"":                                "Usage:",
		"chekc":                           `did you mean "check"`,
		"check --al":                      "unknown flag",
		"check --rows full":               "schemalag check --help",
		"registry":                        "schemalag registry --help",
		"help chekc":                      "schemalag --help lists",
		"check --format xml":              "text, json, markdown, nagios, github or junit",
		"check":                           "no database was given",
		"check --config none.yaml":        "none.yaml",
		"check --publisher host=" + u.dir: "no subscriber was given",
		"watch":                           "no database was given",
		"watch --stream sometimes":        "auto, on or off",
		"watch --schedule often":          "--schedule",
		"watch --grace 5":                 "--grace",
		"backlog":                         "no database was given",
		"backlog --max-bytes lots":        "is not a size",
		"backlog --max-time 0s":           "--max-time must be",
		"backlog --rescue=-":              "needs a file",
		"backlog --force":                 "is for --rescue",
		"check --format sql":              "only repair has",
		"repair":                          "no database was given",
		"repair --yes":                    "go with --apply",
		"repair --apply":                  "no terminal to ask on",
		"repair --apply --format sql":     "does not go with --apply",
		"repair --side subscriber":        "goes with --format sql",
		"repair --lock-timeout 0s":        "--lock-timeout must be",
		"snapshot":                        "no database was given",
		"diff":                            "<from>",
		"diff live":                       "no database was given",
		"diff before":                     "no file of that name",
		"history --since yesterday":       "--since",
		"init":                            "no database was given",
		"doctor":                          "no database was given",
		"notify":                          "test",
		"notify test":                     "no notifier is configured",
		"explain missing-colum":           "missing-column",
		"ack abc":                         "--reason",
		"ack abc --reason x":              "no database was given",
		"ack abc --all --reason x":        "not both",
		"ack abc --remove":                "no ack has",
		"ack abc --expires 2001-01-01":    "not in the future",
		"ack abc --expires next-summer":   "is not a duration",
	} {
		if r := u.run(3, strings.Fields(line)...); r.stdout != "" || !strings.Contains(r.stderr, want) {
			t.Errorf("schemalag %s: want only stderr, with %q, got %s", line, want, r)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(u.dir, "*")); len(left) > 0 {
		t.Errorf("commands that failed left %v", left)
	}
}

func TestNoDatabasePointsToTheConfig(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	u.write("schemalag.yaml", "version: 1\n")
	contains(t, u.run(3, "check").stderr, "no database was given", "pass --config schemalag.yaml")
	contains(t, u.run(3, words("doctor --config schemalag.yaml")...).stderr, "no database was given", "schemalag.yaml has no links")
	contains(t, u.run(3, "init").stderr, "Pass --publisher DSN")
}

func TestBadUsageKeepsTheFormat(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	if doc := u.json(3, "chekc"); doc.Version != 1 || doc.ExitCode != 3 {
		t.Errorf("got %+v", doc)
	}
	contains(t, u.run(3, "--format=nagios", "check").stdout, "SCHEMALAG UNKNOWN - ")
}

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	help := u.run(0, "--help").stdout
	for _, command := range []string{"check", "watch", "backlog", "snapshot", "diff", "history", "ack", "explain", "init", "doctor", "notify test"} {
		contains(t, help, "  "+command)
		contains(t, u.run(0, append(strings.Fields(command), "--help")...).stdout, "Usage: schemalag "+command, "$SCHEMALAG_PUBLISHER")
	}
	contains(t, u.run(0, "help").stdout, help)
	contains(t, u.run(0, words("help registry mode")...).stdout, "\n    BACKWARD   a subscriber", "\n    FORWARD    a subscriber")
	contains(t, u.run(0, "--version").stdout, "schemalag")
}

func TestExplain(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	list := u.run(0, "explain").stdout
	for _, rule := range diff.Rules() {
		contains(t, list, string(rule.Name))
	}
	contains(t, u.run(0, "explain", "sides-swapped").stdout, "Exchange the two DSNs.")
}
