package asynctls

import (
	"bytes"
	"crypto/fips140"
	"crypto/tls"
	"encoding/hex"
	"io"

	"github.com/stackless-go/stackless/internal/net/tlscount"
	"github.com/stackless-go/stackless/internal/net/tlsrecord"
)

// A takeover gathers what package tlsrecord needs from a handshake: the secrets, as the
// Config's KeyLogWriter, and the records, which the session shows it.
type takeover struct {
	tlsrecord.Handshake
	usersLog io.Writer
}

// plan returns Compact if a takeover is worth attempting, and otherwise why not.
func (h *Handshaker) plan(config *tls.Config, isClient bool) tlscount.Kind {
	switch {
	case !h.Compact:
		return tlscount.NotRequested
	case fips140.Enabled(): // the module approves GCM only with nonces that it checks itself
		return tlscount.FIPS
	case isClient && config.ClientSessionCache != nil && !config.SessionTicketsDisabled: // tickets need a secret that is never logged
		return tlscount.SessionCache
	}
	return tlscount.Compact
}

// logging returns a clone of config that logs its keys to t.
func (t *takeover) logging(config *tls.Config) *tls.Config {
	clone := config.Clone()
	t.usersLog, t.FullRecords = clone.KeyLogWriter, clone.DynamicRecordSizingDisabled
	clone.KeyLogWriter = t
	return clone
}

// Write takes one line of a key log (RFC 9850): a label, the client's random and a secret.
// A line that it cannot read leaves a secret missing, and so the takeover unproven.
func (t *takeover) Write(line []byte) (int, error) {
	label, rest, _ := bytes.Cut(line, []byte(" "))
	_, digits, _ := bytes.Cut(rest, []byte(" "))
	if secret := t.secret(label); secret != nil {
		*secret, _ = hex.AppendDecode(make([]byte, 0, len(digits)/2), bytes.TrimSpace(digits))
	}
	if t.usersLog != nil {
		return t.usersLog.Write(line)
	}
	return len(line), nil
}

func (t *takeover) secret(label []byte) *[]byte {
	client, server := &t.Read, &t.Written
	if t.IsClient {
		client, server = server, client
	}
	switch string(label) {
	case "CLIENT_HANDSHAKE_TRAFFIC_SECRET":
		return &client.HandshakeSecret
	case "SERVER_HANDSHAKE_TRAFFIC_SECRET":
		return &server.HandshakeSecret
	case "CLIENT_TRAFFIC_SECRET_0":
		return &client.TrafficSecret
	case "SERVER_TRAFFIC_SECRET_0":
		return &server.TrafficSecret
	}
	return nil
}

// finish returns the transport that goes on from the completed handshake of s, or nil and the reason.
func (t *takeover) finish(s *session) (*withState, tlscount.Kind) {
	defer func() {
		for _, secret := range [][]byte{t.Read.HandshakeSecret, t.Read.TrafficSecret, t.Written.HandshakeSecret, t.Written.TrafficSecret} {
			clear(secret)
		}
	}()
	state := s.tls.ConnectionState()
	if state.Version != tls.VersionTLS13 {
		return nil, tlscount.OldVersion
	}
	c := &withState{compact: new(compact), state: state}
	t.Suite = state.CipherSuite
	if s.input.begun || !c.records.TakeOver(&t.Handshake) {
		return nil, tlscount.Unproven
	}
	// These are slices of the peer's whole Certificate message, which they would keep alive.
	c.state.OCSPResponse, c.state.SignedCertificateTimestamps = bytes.Clone(state.OCSPResponse), nil
	for _, timestamp := range state.SignedCertificateTimestamps {
		c.state.SignedCertificateTimestamps = append(c.state.SignedCertificateTimestamps, bytes.Clone(timestamp))
	}
	return c, tlscount.Compact
}
