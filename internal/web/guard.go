package web

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// guard stands behind the toolkit's authentication, and before every route.
func (s *Server) guard(source Source, next http.Handler) http.Handler {
	log := newServerLog(source.Log)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		// The toolkit reads its file for each request, and lets everyone in once that names no user.
		now, err := readProtection(s.settings.ConfigFile)
		switch {
		case err != nil:
			log.complain(r.Context(), "the web config: "+err.Error())
			http.Error(w, "The web config is not valid. The daemon's log says why.", http.StatusServiceUnavailable)
		case !now.auth && s.mustBeProtected():
			log.complain(r.Context(), "the web config no longer asks for authentication, which an address beyond loopback needs")
			http.Error(w, "The web config no longer asks for authentication.", http.StatusServiceUnavailable)
		case !now.auth && s.loopback && !isOurs(r.Host, source.Config().Web.ExternalURL):
			http.Error(w, "This server answers only to localhost. Behind a proxy, set web.external_url.", http.StatusForbidden)
		default:
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			next.ServeHTTP(w, r.WithContext(ctx))
		}
	})
}

// isOurs reports whether a Host header names this machine or the external URL.
// Under any other name, a foreign site that resolves to 127.0.0.1 could read the
// page through a browser here. Ports do not count, as a tunnel changes them.
func isOurs(header, externalURL string) bool {
	host := (&url.URL{Host: header}).Hostname()
	external, err := url.Parse(externalURL)
	return host == "" || isLoopback(host) || err == nil && strings.EqualFold(host, external.Hostname())
}
