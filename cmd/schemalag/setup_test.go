package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestInitDoctorCheck(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "app")
	contains(t, u.run(0, "init", "--name", "shop").stdout, "schemalag doctor --config schemalag.yaml")
	contains(t, u.run(3, "init").stderr, "exists already")
	contains(t, u.run(3, words("init other.yaml --exclude orders")...).stderr, "add them to the file")
	contains(t, u.run(0, "init", "my links.yaml").stdout, "--config 'my links.yaml'")

	u = u.offline().with("SCHEMALAG_CONFIG=schemalag.yaml")
	contains(t, u.run(0, "doctor").stdout, link.Name)
	if r := u.try(words("doctor --stream on")...); r.code == 0 || !strings.Contains(r.stdout, "REPLICATION") {
		t.Errorf("got %s", r)
	}
	if doc := u.finds(0, words("check")); doc.Links[0].Pair != "shop" || doc.Links[0].Tables != 2 {
		t.Errorf("got %+v", doc.Links)
	}
}

func TestNotifyTest(t *testing.T) {
	t.Parallel()
	slack, hook := newSlack(t), newHook(t)
	u := newDBA(t).with(slack.webhook(), hook.variable())
	contains(t, u.run(0, "notify", "test").stdout, "slack", "webhook")
	slack.next("not a real alert")
	hook.next("test")

	slack.SetDown(true)
	contains(t, u.run(3, "notify", "test").stdout, "503")
	hook.next("test")
}

func TestSecretsAppearNowhere(t *testing.T) {
	t.Parallel()
	const password, rowValue = "s3cret-pw", "private-row"
	link := linkFrom(t, pgtest.Start(t, nil))
	link.Pub.Exec(t, "ALTER ROLE monitor PASSWORD '"+password+"'")
	if err := os.WriteFile(link.Pub.Value(t, "SHOW hba_file"), []byte("local all monitor scram-sha-256\nlocal all all trust\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	link.Pub.Exec(t, "SELECT pg_reload_conf()")
	sub := link.Sub.DSN("monitor") // it may read the subscription's connection string
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" CONNECTION '"+link.Pub.DSN("postgres")+"&password="+password+"'")
	slack, hook := newSlack(t), newHook(t)
	as := func(secret string) string { return strings.Replace(link.Pub.DSN("monitor"), "@", ":"+secret+"@", 1) }
	u := newDBA(t).on(as(password), sub).with(slack.webhook(), hook.variable())
	wrong := u.on(as(password+"-not"), sub)
	pgtest.Eventually(t, "a wrong password to be refused", func() bool {
		return strings.Contains(wrong.try("check").stdout, "password authentication failed")
	})

	d := u.watch("--log-level", "debug")
	d.logs("streaming")
	slack.SetDown(true)
	link.Pub.Exec(t, addNickname+"INSERT INTO orders VALUES (1, 1, '"+rowValue+"')")
	d.logs("is halted")
	d.logs("not delivered yet")
	d.signal(syscall.SIGHUP)
	d.logs("reloaded")
	var seen strings.Builder
	for _, line := range []string{"check", "doctor", "snapshot -o s.json --label s --force", "diff s", "history", "init --force", "notify test"} {
		for _, u := range []*dba{u, wrong} {
			seen.WriteString(u.try(words(line)...).String() + u.try(words(line+" --format json")...).String())
		}
	}
	for _, secret := range []string{as(password), as(password + `"\`), "password=" + password, "host=x password='a " + password + "'", slack.WebhookURL()} {
		for _, line := range []string{"", "check", "diff", "explain", "ack --remove", "check --config", "check --format", "check --include", "watch --stream"} {
			seen.WriteString(u.try(append(words(line), secret)...).String())
		}
	}
	seen.WriteString(u.on(as(password)+"&connect_timeout=soon", sub).run(3, "check").String())
	slack.SetDown(false)
	d.signal(syscall.SIGHUP) // which ends the pause between attempts
	for !strings.Contains(slack.next().Text, "is halted") {
	}
	d.stop()

	seen.WriteString(d.log.String())
	for _, post := range slack.Posts() {
		seen.WriteString(post.Blocks)
	}
	secrets := []string{password, rowValue, filepath.Base(slack.WebhookURL()), hookSecret}
	lacks(t, seen.String(), secrets...)
	err := fs.WalkDir(os.DirFS(u.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			lacks(t, u.read(name), secrets...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
