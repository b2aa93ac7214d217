// Package webtest makes a certificate and a password for tests of the server.
package webtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// The one user of [Keys.Users].
const (
	User     = "ops"
	Password = "web-s3cret"
)

// Keys has the two sections of a web config, and a client that trusts its certificate.
type Keys struct {
	TLS, Users string
	Client     *http.Client
}

// New writes web.crt and web.key, for 127.0.0.1, into the folder that the web config is to be in.
func New(t testing.TB, dir string) Keys {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)
	hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
	check(err)

	certPEM, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	check(os.WriteFile(filepath.Join(dir, "web.crt"), certPEM, 0o600))
	check(os.WriteFile(filepath.Join(dir, "web.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	t.Cleanup(client.CloseIdleConnections)
	return Keys{
		TLS:    "tls_server_config:\n  cert_file: web.crt\n  key_file: web.key\n",
		Users:  "basic_auth_users:\n  " + User + ": " + string(hash) + "\n",
		Client: client,
	}
}
