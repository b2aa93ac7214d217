package main

import (
	"slices"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestWatchKeepsAlertmanagerUpToDate(t *testing.T) {
	t.Parallel()
	link, first, restarted := pgtest.NewLink(t, shop), pgtest.StartAlertmanager(t), pgtest.StartAlertmanager(t)
	u := dbaOf(t, link, "app").with("SCHEMALAG_ALERTMANAGER_FILE=url")
	fires := func(am pgtest.Alertmanager, want ...string) func() bool {
		return func() bool {
			var objects []string
			for _, a := range am.Firing() {
				objects = append(objects, a.Labels["object"])
			}
			return slices.Equal(slices.Sorted(slices.Values(objects)), want)
		}
	}
	u.write("url", first.URL)
	d := u.watch()
	link.Pub.Exec(t, addNickname+"ALTER TABLE customers ADD COLUMN tier int")
	pgtest.Eventually(t, "two alerts", fires(first, "public.customers.tier", "public.orders.nickname"))

	u.write("url", restarted.URL)
	d.signal(syscall.SIGHUP)
	pgtest.Eventually(t, "both, where they were forgotten", fires(restarted, "public.customers.tier", "public.orders.nickname"))

	link.Sub.Exec(t, addNickname)
	pgtest.Eventually(t, "the repaired one to end", fires(restarted, "public.customers.tier"))

	u.offline().run(0, words("ack public.customers.tier --reason planned")...)
	pgtest.Eventually(t, "the accepted one to end", func() bool {
		d.signal(syscall.SIGHUP) // which saves the wait for the next minute
		return fires(restarted)()
	})
	d.stop()
}
