// Package slackmock stands in for Slack on loopback. It answers incoming
// webhooks, chat.postMessage and chat.update as Slack documents them, refuses
// what Slack would, and records the rest.
package slackmock

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// The app is in two channels. Channel also answers to ChannelID.
const (
	Channel       = "#alerts"
	ChannelID     = "C0ALERTS01"
	OwnersChannel = "#payments"
)

var channelNames = map[string]string{ChannelID: Channel, "C0PAYMENTS": OwnersChannel}

// Method is the way in which a post arrived.
type Method string

// The methods.
const (
	Webhook     Method = "webhook"
	PostMessage Method = "chat.postMessage"
	Update      Method = "chat.update"
)

// Post is an accepted request.
type Post struct {
	Method Method
	// Channel is the name of the one that the Web API was asked for.
	Channel string
	// TS identifies the message that was made or updated.
	TS string
	// ThreadTS is the message replied to, if any, and Broadcast says that the
	// reply shows in the channel too.
	ThreadTS  string
	Broadcast bool
	// Text is what a person would read, without markup.
	Text string
	// Fallback and Blocks are the text and blocks arguments as they were sent.
	Fallback, Blocks string
}

// Server is a running mock. It is safe for concurrent use.
type Server struct {
	url, secret string
	http        *http.Server

	mu         sync.Mutex
	posts      []Post
	next       int           // the first post that Next has not returned
	arrived    chan struct{} // closed and replaced at each post
	requests   int
	down       bool
	limited    int
	retryAfter time.Duration
}

// Start starts a mock on a free loopback port.
func Start() (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the Slack mock: %w", err)
	}
	s := &Server{url: "http://" + listener.Addr().String(), secret: rand.Text(), arrived: make(chan struct{})}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // it ends with Close
	return s, nil
}

// Close stops the mock and drops its connections.
func (s *Server) Close() { _ = s.http.Close() }

// WebhookURL returns the address of the incoming webhook.
func (s *Server) WebhookURL() string { return s.url + s.webhookPath() }

func (s *Server) webhookPath() string { return "/services/T0000000/B0000000/" + s.secret }

// APIURL returns the base address of the Web API.
func (s *Server) APIURL() string { return s.url + "/api/" }

// Token returns the bot token that the Web API accepts.
func (s *Server) Token() string { return "xoxb-" + s.secret }

// Posts returns all that was accepted so far, oldest first.
func (s *Server) Posts() []Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

// Requests returns how many requests came, refused ones included.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Next returns the oldest post that it has not returned before, and waits for
// one if need be.
func (s *Server) Next(ctx context.Context) (Post, error) {
	for {
		s.mu.Lock()
		if s.next < len(s.posts) {
			post := s.posts[s.next]
			s.next++
			s.mu.Unlock()
			return post, nil
		}
		arrived := s.arrived
		s.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
			return Post{}, fmt.Errorf("wait for a Slack message: %w", ctx.Err())
		}
	}
}

// SetDown makes every request fail with 503, or ends that.
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// RateLimit answers the next n requests with 429 and a Retry-After header.
func (s *Server) RateLimit(n int, retryAfter time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limited, s.retryAfter = n, retryAfter
}
