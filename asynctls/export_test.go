package asynctls

import (
	"reflect"

	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/net/transport"
)

// ProcessorsOf lets a test stand in for a storm of handshakes.
var ProcessorsOf = processorsOf

// CompactSize is the size of a compact transport, without its state.
var CompactSize = reflect.TypeFor[compact]().Size()

// IsCompact reports whether c's records have been taken over.
func IsCompact(c *asyncnet.Conn) bool {
	_, ok := (*conn.Conn)(c).Transport().(*withState)
	return ok
}

// Kept returns the sizes of the buffers for ciphertext that c holds.
func Kept(c *asyncnet.Conn) (kept struct{ Own, CryptoTLS int }) {
	switch t := (*conn.Conn)(c).Transport().(type) {
	case *withState:
		kept.Own = t.input.Len() + len(t.input.Room()) + t.output.Len() + len(t.output.Room())
	case *transport.Layered:
		s := t.Codec.(*session)
		kept.Own = s.input.held.Len() + len(s.input.held.Room())
		kept.CryptoTLS = reflect.ValueOf(s.tls).Elem().FieldByName("rawInput").FieldByName("buf").Cap()
	}
	return kept
}
