package slackmock

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxBody       = 1 << 20
	maxUpdateText = 4000
)

// arguments are those of all three methods.
type arguments struct {
	Token     string          `json:"-"`
	Channel   string          `json:"channel"`
	Text      string          `json:"text"`
	Blocks    json.RawMessage `json:"blocks"`
	TS        string          `json:"ts"`
	ThreadTS  string          `json:"thread_ts"`
	Broadcast bool            `json:"reply_broadcast"`
}

// reply is the Web API's answer, which has status 200 also when it refuses.
type reply struct {
	OK      bool   `json:"ok"`
	Error   string `json:"error,omitempty"`
	Channel string `json:"channel,omitempty"`
	TS      string `json:"ts,omitempty"`
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	args, readErr := readArguments(r)
	method, isAPI := strings.CutPrefix(r.URL.Path, "/api/")

	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	switch {
	case s.down:
		writeText(w, http.StatusServiceUnavailable, "service_unavailable")
	case s.limited > 0:
		s.limited--
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(s.retryAfter.Seconds()))))
		if isAPI {
			writeJSON(w, http.StatusTooManyRequests, reply{Error: "ratelimited"})
		} else {
			writeText(w, http.StatusTooManyRequests, "rate_limited")
		}
	case isAPI && readErr != nil:
		writeJSON(w, http.StatusOK, reply{Error: "invalid_arguments"})
	case isAPI:
		writeJSON(w, http.StatusOK, s.call(Method(method), args))
	case r.URL.Path != s.webhookPath():
		writeText(w, http.StatusNotFound, "no_service")
	case readErr != nil || r.Method != http.MethodPost:
		writeText(w, http.StatusBadRequest, "invalid_payload")
	default:
		if answer := s.accept(Post{Method: Webhook}, args); answer.OK {
			writeText(w, http.StatusOK, "ok")
		} else {
			writeText(w, http.StatusBadRequest, answer.Error)
		}
	}
}

func readArguments(r *http.Request) (arguments, error) {
	var args arguments
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	if err != nil {
		return args, err
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		err = json.Unmarshal(body, &args)
	} else {
		var form url.Values
		form, err = url.ParseQuery(string(body))
		args = arguments{
			Token: form.Get("token"), Channel: form.Get("channel"), Text: form.Get("text"),
			Blocks: json.RawMessage(form.Get("blocks")), TS: form.Get("ts"), ThreadTS: form.Get("thread_ts"),
			Broadcast: form.Get("reply_broadcast") == "true",
		}
	}
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		args.Token = token
	}
	return args, err
}

func (s *Server) call(method Method, args arguments) reply {
	switch {
	case method != PostMessage && method != Update:
		return reply{Error: "unknown_method"}
	case args.Token == "":
		return reply{Error: "not_authed"}
	case args.Token != s.Token():
		return reply{Error: "invalid_auth"}
	case channelID(method, args.Channel) == "":
		return reply{Error: "channel_not_found"}
	case method == PostMessage && args.ThreadTS != "" && !s.exists(args.ThreadTS):
		return reply{Error: "thread_not_found"}
	case method == PostMessage:
		return s.accept(Post{Method: method, ThreadTS: args.ThreadTS, Broadcast: args.Broadcast}, args)
	case !s.exists(args.TS):
		return reply{Error: "message_not_found"}
	case utf8.RuneCountInString(args.Text) > maxUpdateText:
		return reply{Error: "msg_too_long"}
	}
	return s.accept(Post{Method: method, TS: args.TS}, args)
}

// channelID returns "" for a channel that is not there. Only chat.postMessage takes a name.
func channelID(method Method, channel string) string {
	for id, name := range channelNames {
		if channel == id || method == PostMessage && "#"+strings.TrimPrefix(channel, "#") == name {
			return id
		}
	}
	return ""
}

func (s *Server) exists(ts string) bool {
	return slices.ContainsFunc(s.posts, func(p Post) bool { return p.Method == PostMessage && p.TS == ts })
}

// accept records the post if its content is valid.
func (s *Server) accept(post Post, args arguments) reply {
	text, refusal := readable(args.Text, args.Blocks)
	if refusal != "" {
		return reply{Error: refusal}
	}
	post.Text, post.Fallback, post.Blocks = text, args.Text, string(args.Blocks)
	id := channelID(post.Method, args.Channel)
	if post.Channel = channelNames[id]; post.TS == "" {
		post.TS = fmt.Sprintf("1700000000.%06d", len(s.posts)+1)
	}
	s.posts = append(s.posts, post)
	close(s.arrived)
	s.arrived = make(chan struct{})
	return reply{OK: true, Channel: id, TS: post.TS}
}

func writeText(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text)
}

func writeJSON(w http.ResponseWriter, status int, answer reply) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}
