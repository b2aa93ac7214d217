package demo_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/slackmock"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// desk is the shell of a user who has links, a Slack and libpq settings of
// their own, none of which works for the demo's servers.
type desk struct {
	env       []string
	tmp, home string
	slack     *slackmock.Server
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	tmp, err := os.MkdirTemp("/tmp", "demo") //nolint:usetesting // a socket needs a short path that the server's user can reach
	if err == nil {
		err = os.Chmod(tmp, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	slack, err := slackmock.Start()
	if err != nil {
		t.Fatal(err)
	}
	d := &desk{tmp: tmp, home: t.TempDir(), slack: slack}
	t.Cleanup(func() {
		slack.Close()
		scripts, _ := filepath.Glob(filepath.Join(tmp, "*", "stop"))
		for _, script := range scripts {
			_ = exec.Command("sh", script).Run()
		}
		_ = os.RemoveAll(tmp)
	})
	d.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + d.home, "TMPDIR=" + tmp, "SCHEMALAG_PG_BINDIR=" + pgtest.Publisher(t).BinDir,
		"PGHOST=" + d.home, "PGSERVICE=absent", "PGTARGETSESSIONATTRS=standby", "PGOPTIONS=-c default_transaction_read_only=on",
		"SCHEMALAG_CONFIG=" + filepath.Join(d.home, "absent.yaml"), "SCHEMALAG_PUBLISHER=host=" + d.home,
		"SCHEMALAG_SUBSCRIBER_FILE=" + filepath.Join(d.home, "absent"), "SCHEMALAG_SLACK_WEBHOOK=" + slack.WebhookURL(),
	}
	return d
}

func (d *desk) command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = d.env
	return cmd
}

func (d *desk) run(t *testing.T, code int, program string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd := d.command(t, program, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%q: %v, want exit code %d\n%s%s", args, err, code, &out, &errOut)
	}
	return out.String(), errOut.String()
}

// assertUntouched looks for files, processes and messages.
func (d *desk) assertUntouched(t *testing.T) {
	t.Helper()
	for _, dir := range []string{d.tmp, d.home} {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left in %s: %v, %v", dir, left, err)
		}
	}
	pgtest.Eventually(t, "the demo's processes to end", func() bool {
		processes, err := exec.Command("ps", "-Awwo", "args").Output()
		if err != nil {
			t.Fatal(err)
		}
		return !bytes.Contains(processes, []byte(d.tmp+"/"))
	})
	if n := d.slack.Requests(); n > 0 {
		t.Errorf("the user's own Slack got %d requests", n)
	}
}

func assertInOrder(t *testing.T, text string, patterns ...string) {
	t.Helper()
	rest := text
	for _, pattern := range patterns {
		at := regexp.MustCompile(pattern).FindStringIndex(rest)
		if at == nil {
			t.Fatalf("no %q, or not in its turn, in:\n%s", pattern, text)
		}
		rest = rest[at[1]:]
	}
}

func TestTellsTheWholeStory(t *testing.T) {
	d := newDesk(t)
	stdout, stderr := d.run(t, 0, pgtest.Binary(t), "demo")
	assertInOrder(t, stdout,
		`\(db1/shop → db2/shop\) is compatible`,
		`db1=# ALTER TABLE orders ADD COLUMN`, `\d\.\d s later`, `🚨 .* will halt`, `HALTS +public.orders.gift_note +missing-column`,
		`db1=# INSERT`, `ERROR: .* missing replicated column`, `🚨 .* is halted`, `Transaction: \d+, at LSN \w+/\w+`,
		`schemalag repair --apply`, `ALTER TABLE public.orders ADD COLUMN gift_note text;`, `Enjoy!`,
		`✅ Verified`, `schemalag verify`, `is verified \(proven by commit origin\)`, `servers are stopped`)
	if stderr != "" {
		t.Errorf("stderr: %s", stderr)
	}
	d.assertUntouched(t)
}

func TestKeptServersObeyThePrintedCommands(t *testing.T) {
	d := newDesk(t)
	stdout, stderr := d.run(t, 0, pgtest.Binary(t), "demo", "--keep", "--format", "json")
	var summary struct {
		Outcomes []struct{ OK bool }
		Next     []string
	}
	if err := json.Unmarshal([]byte(stdout), &summary); err != nil || len(summary.Outcomes) == 0 {
		t.Fatalf("%v in:\n%s", err, stdout)
	}
	script := []string{"set -e"}
	for _, command := range summary.Next {
		if !strings.Contains(stderr, command+"\n") {
			t.Errorf("the narration lacks %s", command)
		}
		switch {
		case strings.Contains(command, " check "):
			command += ` || echo "exit $?"`
		case strings.Contains(command, " watch "):
			// It runs until it has alerted.
			command = "mkfifo log; " + command + ` 2>log & while read -r line; do
				case $line in *msg=alert*) echo alerted; kill $! ;; esac; done <log; wait $!`
		}
		script = append(script, command)
	}
	shell := d.command(t, "sh", "-c", strings.Join(script, "\n"))
	shell.Dir = t.TempDir()
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s\n%s", err, script, out)
	}
	for _, object := range []string{"public.products.title", "public.orders.quantity", "public.customers.mail"} {
		assertInOrder(t, string(out), "HALTS +"+object, "exit 1\n", "alerted\n")
	}
	d.assertUntouched(t)
}

func TestLeavesNothingWhenCutShort(t *testing.T) {
	for _, c := range []struct {
		name, at string
		signal   syscall.Signal // 0 closes the pipe
	}{
		{"Ctrl-C while the servers start", "1. ", syscall.SIGINT},
		{"Ctrl-C while the daemon runs", "3. ", syscall.SIGINT},
		{"terminal closed", "2. ", syscall.SIGHUP},
		{"pipe closed", "1. ", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := newDesk(t)
			var stderr bytes.Buffer
			cmd := d.command(t, pgtest.Binary(t), "demo", "--keep")
			cmd.Stderr = &stderr
			stdout, err := cmd.StdoutPipe()
			if err == nil {
				err = cmd.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.HasPrefix(lines.Text(), c.at); {
			}
			want := "interrupted"
			if c.signal == 0 {
				want, err = "broken pipe", stdout.Close()
			} else {
				err = cmd.Process.Signal(c.signal)
			}
			if err != nil {
				t.Fatal(err)
			}
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 3 || !strings.Contains(stderr.String(), want) {
				t.Errorf("%v, want exit code 3 and %q: %s", err, want, &stderr)
			}
			d.assertUntouched(t)
		})
	}
}

func TestSaysWhenTheBinariesAreMissing(t *testing.T) {
	d := newDesk(t)
	d.env = append(d.env, "SCHEMALAG_PG_BINDIR="+d.home)
	stdout, stderr := d.run(t, 3, pgtest.Binary(t), "demo")
	assertInOrder(t, stderr, "SCHEMALAG_PG_BINDIR", "initdb")
	if stdout != "" {
		t.Errorf("stdout: %s", stdout)
	}
	d.assertUntouched(t)
}
