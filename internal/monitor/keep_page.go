package monitor

import (
	"net"
	"net/url"
	"os"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/notify"
)

// page returns where messages link to under the applied config.
func (l *loop) page() pagelink.Base {
	if l.pageFor != l.applied {
		l.pageFor, l.pageBase = l.applied, pageOf(l.applied)
	}
	return l.pageBase
}

// linker returns a function that points messages at their links' views. Any goroutine may call that.
func (l *loop) linker() func([]notify.Message) []notify.Message {
	page, pair := l.page(), l.pair.Name
	return func(messages []notify.Message) []notify.Message {
		for i := range messages {
			messages[i].URL = page.Link(pair, messages[i].Link)
		}
		return messages
	}
}

// pageOf returns the address of the status page, or none if there is no page or
// its address cannot be told.
func pageOf(cfg *config.Config) pagelink.Base {
	web := cfg.Web
	// With shared state, the page of another daemon shows this one's links too.
	if web.ExternalURL != "" && (web.Listen != "" || !cfg.StateDSN.IsZero()) {
		return pagelink.Base(web.ExternalURL)
	}
	host, port, err := net.SplitHostPort(web.Listen)
	if number, _ := strconv.Atoi(port); err != nil || number == 0 {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		if host, err = os.Hostname(); err != nil {
			return ""
		}
	}
	address := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
	if servesTLS(web.ConfigFile) {
		address.Scheme = "https"
	}
	return pagelink.Base(address.String())
}

// servesTLS reports whether a web config names a certificate. Judging the file is left to the listener.
func servesTLS(webConfig string) bool {
	var file struct {
		TLS struct {
			Cert     string `yaml:"cert"`
			CertFile string `yaml:"cert_file"`
		} `yaml:"tls_server_config"`
	}
	text, err := os.ReadFile(webConfig)
	return err == nil && yaml.Unmarshal(text, &file) == nil && file.TLS.Cert+file.TLS.CertFile != ""
}
