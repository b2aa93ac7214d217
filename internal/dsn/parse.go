package dsn

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// honoured are the libpq keywords that pgx acts on.
var honoured = strings.Fields(`host port dbname database user password passfile connect_timeout
	application_name service servicefile target_session_attrs ssl sslmode sslkey sslcert sslcertmode
	sslrootcert sslnegotiation sslpassword sslsni krbspn krbsrvname min_protocol_version
	max_protocol_version channel_binding require_auth`)

// ignored are the libpq keywords that are safe to leave without effect.
var ignored = strings.Fields(`options client_encoding fallback_application_name keepalives
	keepalives_idle keepalives_interval keepalives_count tcp_user_timeout sslcompression gssencmode
	gsslib gssdelegation load_balance_hosts replication`)

// unsupported are the libpq keywords that pgx lacks, and without which it
// would reach another server or check it less.
var unsupported = strings.Fields(`hostaddr requirepeer requiressl sslcrl sslcrldir
	ssl_min_protocol_version ssl_max_protocol_version`)

var (
	keywordPair = regexp.MustCompile(`(?s)^([^\s=]+)\s*=\s*('(?:[^'\\]|\\.)*'|(?:[^\s'\\]|\\.)(?:[^\s\\]|\\.)*|$)\s*`)
	urlParts    = regexp.MustCompile(`(?s)^(postgres(?:ql)?://)(?:([^:@/]*)(:[^@/]*)?@)?([^?]*)(?:\?(.*))?$`)
	// strayPassword finds a password that has slipped into another value, as in "user= password=x".
	strayPassword = regexp.MustCompile(`(?i)(password|passwd|pwd)\s*=|://`)
	plainWord     = regexp.MustCompile(`^\w{1,40}$`)
	passwordHint  = regexp.MustCompile(`(?i)pas|pwd|@`)

	errForm     = errors.New(`not a connection string; write postgres://user@host:5432/db or "host=… dbname=… user=…", with single quotes around a value that has spaces`)
	errEncoding = errors.New("not a valid connection URL; percent-encode any @ / ? & = % or space in a name or password (@ is %40)")
	errStray    = errors.New("one setting of the connection string runs into the next; look for an empty value or a wrong separator")
)

// form is a connection string cut into pieces, each as it was written. pgx
// gives them their meaning; the pieces are for finding the password, also
// where a slip has put it somewhere that would be printed.
type form struct {
	scheme, user, password, location string // of a URL
	settings                         []setting
}

type setting struct{ key, value, text string }

func cut(text string) (form, error) {
	if m := urlParts.FindStringSubmatch(text); m != nil {
		f := form{scheme: m[1], user: m[2], password: m[3], location: m[4]}
		for pair := range strings.FieldsFuncSeq(m[5], func(r rune) bool { return r == '&' }) {
			key, value, found := strings.Cut(pair, "=")
			key, err := url.PathUnescape(key)
			if !found || err != nil {
				return form{}, errEncoding
			}
			f.settings = append(f.settings, setting{strings.TrimSpace(key), value, pair})
		}
		return f, nil
	}
	var f form
	for {
		m := keywordPair.FindStringSubmatch(text)
		if m == nil || !plainWord.MatchString(m[1]) {
			return form{}, errForm
		}
		f.settings = append(f.settings, setting{m[1], m[2], m[1] + "=" + m[2]})
		if text = text[len(m[0]):]; text == "" {
			return f, nil
		}
	}
}

func (s setting) isPassword() bool { return s.key == "password" || s.key == "sslpassword" }

func (f form) check() error {
	if strings.Contains(f.location, "@") {
		return errEncoding
	}
	if strayPassword.MatchString(f.user + " " + f.location) {
		return errStray
	}
	afterPassword := f.password != ""
	for i, s := range f.settings {
		switch {
		case slices.Contains(honoured, s.key), slices.Contains(ignored, s.key), slices.Contains(unsupported, s.key):
		case afterPassword || !plainWord.MatchString(s.key) || strings.Contains(s.value, "@"):
			// What looks like a keyword may be the rest of a password.
			return fmt.Errorf("setting %d of the connection string has an unknown keyword; if it is part of a password, quote or percent-encode that", i+1)
		default:
			return fmt.Errorf("the connection string has the unknown keyword %q", s.key)
		}
		if !s.isPassword() && strayPassword.MatchString(s.value) {
			return errStray
		}
		afterPassword = afterPassword || passwordHint.MatchString(s.text)
	}
	return nil
}

func (f form) String() string {
	texts := make([]string, len(f.settings))
	for i, s := range f.settings {
		texts[i] = s.text
	}
	if f.scheme == "" {
		return strings.Join(texts, " ")
	}
	text := f.scheme
	if f.user+f.password != "" {
		text += f.user + f.password + "@"
	}
	if text += f.location; len(texts) > 0 {
		text += "?" + strings.Join(texts, "&")
	}
	return text
}

// WithoutPassword returns the connection string as it was written but for its
// passwords, and whether it had any.
func (d DSN) WithoutPassword() (text string, had bool) {
	if d.IsZero() {
		return "", false
	}
	f, _ := cut(d.text()) // Parse has accepted it
	had = f.password != "" || slices.ContainsFunc(f.settings, setting.isPassword)
	f.password, f.settings = "", slices.DeleteFunc(f.settings, setting.isPassword)
	if text = f.String(); text == "" {
		text = "postgres://"
	}
	return text, had
}

func parse(text string) (*pgx.ConnConfig, error) {
	f, err := cut(text)
	if err != nil {
		return nil, err
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(text)
	if err == nil && config.Database == "" {
		// libpq looks in .pgpass under the database's default name, the user's; pgx does not.
		f.settings = slices.Insert(f.settings, 0, setting{text: "dbname=" + f.quote(config.User)})
		config, err = pgx.ParseConfig(f.String())
	}
	if err != nil {
		return nil, f.explain(err)
	}
	// These are looked for here because a service file can have them too.
	for _, key := range unsupported {
		if config.RuntimeParams[key] != "" {
			return nil, fmt.Errorf("the connection setting %s is not supported", key)
		}
	}
	if config.RuntimeParams["gssencmode"] == "require" {
		return nil, errors.New("the connection setting gssencmode=require is not supported")
	}
	return config, nil
}

func (f form) quote(value string) string {
	if f.scheme != "" {
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	}
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
}

// explain rewrites an error of pgx, which quotes the string and hides the
// password only where it can recognise it.
func (f form) explain(err error) error {
	if parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		parseErr.ConnString = ""
		reason := strings.TrimPrefix(parseErr.Error(), "cannot parse ``: ")
		switch {
		case reason == "invalid port" && f.scheme != "":
			return errors.New("the connection URL has an invalid port, or a password with no @host after it")
		case !strings.HasPrefix(reason, "failed to parse as"):
			return fmt.Errorf("connection settings: %s", reason)
		}
	}
	if f.scheme != "" {
		return errEncoding
	}
	return errForm
}
