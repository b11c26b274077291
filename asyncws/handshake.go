package asyncws

import (
	"crypto/sha1"
	"encoding/base64"
	"iter"
	"net/http"
	"strconv"
	"strings"

	"github.com/stackless-go/stackless/internal/net/wsframe"
)

// The handshake's headers, in the form of http.CanonicalHeaderKey.
const (
	acceptHeader     = "Sec-Websocket-Accept"
	extensionsHeader = "Sec-Websocket-Extensions"
	keyHeader        = "Sec-Websocket-Key"
	protocolHeader   = "Sec-Websocket-Protocol"
	versionHeader    = "Sec-Websocket-Version"
)

const (
	version  = "13"
	keyBytes = 16

	deflateName = "permessage-deflate"
	// deflateTerms has both sides forget each message, so that an idle connection needs no window.
	deflateTerms = deflateName + "; server_no_context_takeover; client_no_context_takeover"
)

// acceptFor returns a server's answer to a key.
func acceptFor(key string) string {
	sum := sha1.Sum(append(append(make([]byte, 0, 64), key...), "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"...))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// cutUnquoted cuts s at the first separator that is not inside quotes, and trims the part before it.
func cutUnquoted(s string, separator byte) (part, rest string) {
	for i, quoted := 0, false; i < len(s); i++ {
		switch {
		case s[i] == separator && !quoted:
			return strings.Trim(s[:i], " \t"), s[i+1:]
		case s[i] == '"':
			quoted = !quoted
		case s[i] == '\\' && quoted:
			i++
		}
	}
	return strings.Trim(s, " \t"), ""
}

// elements yields the elements of a header that is a list, from all its lines, but not blank ones.
func elements(h http.Header, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := strings.Join(h[name], ","); rest != ""; {
			var element string
			if element, rest = cutUnquoted(rest, ','); element != "" && !yield(element) {
				return
			}
		}
	}
}

func hasToken(h http.Header, name, token string) bool {
	for element := range elements(h, name) {
		if equalFoldASCII(element, token) {
			return true
		}
	}
	return false
}

// equalFoldASCII takes no letter outside ASCII, such as the Kelvin sign, for one of ascii's.
func equalFoldASCII(s, ascii string) bool { return len(s) == len(ascii) && strings.EqualFold(s, ascii) }

// deflateParams are those of an offer of compression, or of its answer.
type deflateParams struct {
	serverForgets          bool
	serverBits, clientBits uint8 // zero if not given
	clientBitsBare         bool  // client_max_window_bits has no value, as only an offer may
}

// parseDeflate reports false for another extension, and for a parameter that is unknown, repeated or not valid.
func parseDeflate(extension string) (p deflateParams, ok bool) {
	seen := make(map[string]bool)
	for rest := extension; rest != ""; {
		var part string
		if part, rest = cutUnquoted(rest, ';'); part == "" {
			continue
		}
		name, value, hasValue := strings.Cut(part, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		switch {
		case seen[name], (len(seen) == 0) != (name == deflateName):
			ok = false
		case name == deflateName, name == "client_no_context_takeover":
			ok = !hasValue
		case name == "server_no_context_takeover":
			p.serverForgets, ok = true, !hasValue
		case name == "server_max_window_bits":
			p.serverBits, ok = parseWindowBits(value)
		case name == "client_max_window_bits" && hasValue:
			p.clientBits, ok = parseWindowBits(value)
		default:
			p.clientBitsBare, ok = true, name == "client_max_window_bits"
		}
		if seen[name] = true; !ok {
			break
		}
	}
	return p, ok
}

func parseWindowBits(value string) (uint8, bool) {
	value = strings.TrimSpace(value)
	for bits := 8; bits <= wsframe.MaxWindowBits; bits++ {
		if text := strconv.Itoa(bits); value == text || value == `"`+text+`"` {
			return uint8(bits), true
		}
	}
	return 0, false
}
