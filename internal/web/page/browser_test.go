package page_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/schemalag/schemalag/internal/pgtest"
)

var (
	screenshots = flag.String("screenshots", "", "save a PNG of each view in this `folder`")
	daemonURL   = flag.String("daemon", "", "tour the page at this `address`, which has an incident, in place of the test's own")
)

// patience is long, for a machine that is starved of CPU.
const patience = 5 * time.Minute

// tab is one tab of a headless Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

func openTab(t *testing.T) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(pgtest.Program(t, "chromium")), chromedp.WSURLReadTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	check(b, chromedp.Do(b.ctx, steps...))
}

// eval returns what a script comes to, as text.
func (b tab) eval(script string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
	check(b, err)
	return text
}

func (b tab) expect(script, want string) {
	b.Helper()
	if got := b.eval(script); got != want {
		b.Errorf("on %s, %s is %q, want %q", b.eval("location.href"), script, got, want)
	}
}

func (b tab) await(condition string) {
	b.Helper()
	pgtest.Eventually(b.T, condition, func() bool { return b.eval(condition) == "true" })
}

// tour loads each view, and looks at it in both colour schemes and on a phone.
func (b tab) tour(base string) (incident string) {
	b.do(chromedp.Navigate(base + "/"))
	link, incident := b.eval(`document.querySelector("#links a.name").href`), b.eval(`document.querySelector("#links .wide a").href`)
	for name, address := range map[string]string{
		"links": base + "/", "chains": base + "/chains", "link": link, "incidents": base + "/incidents", "incident": incident, "history": base + "/history",
	} {
		b.do(chromedp.Navigate(address))
		backgrounds := map[string]string{}
		for _, look := range []struct {
			scheme string
			width  int64
		}{{"light", 1200}, {"dark", 1200}, {"light", 380}} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
			check(b, err)
			b.do(chromedp.EmulateViewport(look.width, 600))
			backgrounds[look.scheme] = b.eval("getComputedStyle(document.body).backgroundColor")
			b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
			b.shoot(fmt.Sprintf("%s-%s-%d.png", name, look.scheme, look.width))
		}
		if backgrounds["light"] == backgrounds["dark"] {
			b.Errorf("%s has the background %s in both schemes", name, backgrounds["dark"])
		}
		b.expect(`document.querySelectorAll("main script, main img").length`, "0")
	}
	return incident
}

func (b tab) shoot(name string) {
	if *screenshots != "" {
		png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		check(b, err)
		check(b, os.WriteFile(filepath.Join(*screenshots, name), png, 0o644))
	}
}

// copied clicks the first copy button, and returns what is on the clipboard then.
func (b tab) copied() string {
	_, err := chromedp.CallBrowser(b.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	})
	check(b, err)
	b.do(chromedp.Click(chromedp.CSS("button.copy")))
	b.await(`navigator.clipboard.readText().then(text => text !== "")`)
	return b.eval("navigator.clipboard.readText()")
}

// quiet runs a visit, and fails the test if anything reaches the console meanwhile, as a breach of the policy would.
func (b tab) quiet(visit func()) {
	const end = "end of the visit"
	b.do(chromedp.Navigate("about:blank"))
	messages := chromedp.Console(b.ctx)
	visit()
	b.eval(fmt.Sprintf("console.log(%q)", end))
	for m, err := range messages {
		if check(b, err); m.Text == end {
			return
		}
		b.Errorf("the console has: %s", m)
	}
}
