package asyncws

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/httpseam"
	"github.com/stackless-go/stackless/internal/net/wsframe"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// An Upgrader turns HTTP requests into connections. The zero value is ready to use, and
// safe for a public server. Its fields must not change while it is in use.
type Upgrader struct {
	// Origins lists the other sites whose pages may connect, such as "https://example.com",
	// "https://*.example.com" for its subdomains, or "*" for all. The request's own host is
	// always allowed, and so is a client that sends no Origin, which is no browser.
	Origins []string
	// Subprotocols lists those that the server speaks, best first. The first that the
	// client has offered is agreed. If there is none, the connection opens without one.
	Subprotocols []string
	// MaxMessageBytes limits a message from the peer, also once it is inflated. A larger
	// one closes the connection with MessageTooBig. Zero or less means 1 MiB.
	MaxMessageBytes int
	// MaxQueueBytes limits the output that [Conn.Queue] lets wait. Zero or less means 4 MiB.
	MaxQueueBytes int
	// Heartbeat is how often a silent peer is pinged. One that then neither sends nor takes
	// anything for that long is dropped. Zero means 25 seconds, and a negative value never.
	Heartbeat time.Duration
	// Compression agrees to permessage-deflate if the client offers it. Each message is compressed
	// alone. Its size can betray a secret that shares it with text that an attacker chooses.
	Compression bool
	// Executor runs the connections that come from a server other than asynchttp's, such as
	// net/http's. There, a connection over TLS costs a goroutine.
	Executor async.Executor
}

// Upgrade answers the request with status 101 and the headers of w, and has fn run as the
// connection's task. A handler calls it last. fn must not use w or r.
//
// When fn returns, the connection is closed, unless it has ended already: with NormalClosure
// for nil, GoingAway if the task was canceled, and otherwise InternalError. fn's error goes
// to the server's OnError or the executor's error handler, unless it only says that its
// own connection was closed or lost, or that its client broke the protocol or the limit.
// When the server shuts down, the code is GoingAway.
//
// If Upgrade returns an error, it has refused the request with a fitting status, and fn does
// not run. Nor does fn run if the client leaves first or middleware sends a response of its
// own, so acquire in fn whatever fn must release.
func (u *Upgrader) Upgrade(w http.ResponseWriter, r *http.Request, fn func(async.Await, *Conn) error) error {
	if status, why := u.check(r); status != 0 {
		return refuseRequest(w, status, why, nil)
	}
	s := &session{settings: newSettings(u.MaxMessageBytes, u.MaxQueueBytes, u.Heartbeat), fn: fn}
	s.rules.Masked = true
	header := w.Header()
	delete(header, extensionsHeader)
	delete(header, protocolHeader)
	header.Set("Upgrade", "websocket")
	header.Set("Connection", "Upgrade")
	header.Set(acceptHeader, acceptFor(r.Header.Get(keyHeader)))
	if s.subprotocol = u.chooseSubprotocol(r); s.subprotocol != "" {
		header.Set(protocolHeader, s.subprotocol)
	}
	if answer, windowBits := u.chooseCompression(r); answer != "" {
		header.Set(extensionsHeader, answer)
		s.rules.Deflate, s.windowBits = true, windowBits
	}
	taken, err := httpseam.Takeover(w, r, s.serve)
	if !taken {
		return u.hijack(w, r, s)
	} else if err != nil {
		return refuseRequest(w, http.StatusInternalServerError, "the connection cannot be upgraded", err)
	}
	return nil
}

// refuseRequest tells the client why. Only the caller hears the cause, which may be nil.
func refuseRequest(w http.ResponseWriter, status int, why string, cause error) error {
	header := w.Header()
	for _, name := range []string{"Upgrade", "Connection", acceptHeader, extensionsHeader, protocolHeader} {
		delete(header, name)
	}
	switch status {
	case http.StatusMethodNotAllowed:
		header.Set("Allow", http.MethodGet)
	case http.StatusUpgradeRequired:
		header.Set("Upgrade", "websocket")
		header.Set("Connection", "Upgrade")
		header.Set(versionHeader, version)
	}
	http.Error(w, why, status)
	if cause != nil {
		return fmt.Errorf("asyncws: %s: %w", why, cause)
	}
	return errors.New("asyncws: " + why)
}

// check returns the status with which to refuse r, or zero.
func (u *Upgrader) check(r *http.Request) (status int, why string) {
	key, err := base64.StdEncoding.DecodeString(r.Header.Get(keyHeader))
	switch {
	case r.Method != http.MethodGet:
		return http.StatusMethodNotAllowed, "a WebSocket request must be a GET"
	case r.ProtoMajor != 1 || r.ProtoMinor < 1 || !hasToken(r.Header, "Connection", "upgrade") || !hasToken(r.Header, "Upgrade", "websocket"):
		return http.StatusUpgradeRequired, "a WebSocket request needs HTTP/1.1, Connection: Upgrade and Upgrade: websocket, which a proxy must pass on"
	case !hasToken(r.Header, versionHeader, version):
		return http.StatusUpgradeRequired, "the only WebSocket version is 13"
	case err != nil || len(key) != keyBytes || len(r.Header[keyHeader]) != 1:
		return http.StatusBadRequest, "Sec-WebSocket-Key must be 16 bytes in base64"
	case r.ContentLength != 0:
		return http.StatusBadRequest, "a WebSocket request has no body"
	}
	for _, origin := range r.Header["Origin"] {
		if !isOwnOrigin(origin, r) && !slices.ContainsFunc(u.Origins, func(pattern string) bool { return matchOrigin(pattern, origin) }) {
			return http.StatusForbidden, fmt.Sprintf("the origin %.100q is another site, and is not in Upgrader.Origins", origin)
		}
	}
	return 0, ""
}

// isOwnOrigin allows an https page on a plain request, since a proxy may have ended TLS.
func isOwnOrigin(origin string, r *http.Request) bool {
	scheme, host, _ := strings.Cut(origin, "://")
	defaultPort := ":443"
	if scheme == "http" && r.TLS == nil {
		defaultPort = ":80"
	} else if scheme != "https" {
		return false
	}
	return equalFoldASCII(strings.TrimSuffix(host, defaultPort), strings.TrimSuffix(r.Host, defaultPort))
}

func matchOrigin(pattern, origin string) bool {
	scheme, domain, wild := strings.Cut(pattern, "://*.")
	if !wild {
		return pattern == "*" || equalFoldASCII(origin, strings.TrimSuffix(pattern, "/"))
	}
	host, ok := strings.CutPrefix(origin, scheme+"://")
	return ok && len(host) > len(domain)+1 && equalFoldASCII(host[len(host)-len(domain)-1:], "."+domain)
}

// chooseSubprotocol returns the server's own string, so that nothing of the request is kept.
func (u *Upgrader) chooseSubprotocol(r *http.Request) string {
	for _, ours := range u.Subprotocols {
		for offered := range elements(r.Header, protocolHeader) {
			if offered == ours {
				return ours
			}
		}
	}
	return ""
}

func (u *Upgrader) chooseCompression(r *http.Request) (answer string, windowBits uint8) {
	if !u.Compression {
		return "", 0
	}
	for extension := range elements(r.Header, extensionsHeader) {
		if offer, ok := parseDeflate(extension); ok {
			if answer = deflateTerms; offer.serverBits != 0 {
				answer += fmt.Sprint("; server_max_window_bits=", offer.serverBits)
			}
			return answer, cmp.Or(offer.serverBits, wsframe.MaxWindowBits)
		}
	}
	return "", 0
}

// A session is a request that has been accepted, until its task starts.
type session struct {
	settings
	fn func(async.Await, *Conn) error
}

func (s *session) serve(await async.Await, raw *asyncnet.Conn) error {
	return newConn(awaitToken(await).loop(), raw, &s.settings).run(await, s.fn)
}

// run's frame lasts as long as the connection, so it holds little else.
func (c *Conn) run(await async.Await, fn func(async.Await, *Conn) error) error {
	defer func() { _ = c.Close(InternalError, "") }() // for a panic: otherwise it has ended already
	return c.finish(await, fn(await, c))
}

// finish closes c after its function has returned outcome, and returns what is worth reporting.
func (c *Conn) finish(await async.Await, outcome error) error {
	ending, _ := c.Err().(*CloseError) //nolint:errorlint // not wrapped
	code := NormalClosure
	switch {
	case await.Err() != nil:
		code = GoingAway
	case outcome != nil:
		code = InternalError
	}
	_ = c.Close(code, "") // the server hears of a loss
	isOwnEnd := func(node error) bool {
		return ending != nil && (sched.Matches(node, ending) || ending.loss != nil && sched.Matches(node, ending.loss)) || c.raw.IsOwnEnd(node)
	}
	if sched.Only(outcome, isOwnEnd) {
		return nil
	}
	return outcome
}
