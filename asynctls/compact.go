package asynctls

import (
	"cmp"
	"crypto/tls"
	"io"

	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/tlsrecord"
	"github.com/stackless-go/stackless/internal/net/transport"
)

// readSize lets one read take the records of a whole chunk.
const readSize = buffer.Chunk + 1<<10

// A compact is the transport of a connection whose records package tlsrecord has taken over.
// It fills an allocation of 256 bytes, and has its pooled buffers only while they hold bytes.
//
// It acts as a [transport.Layered] does, but seals into its output and opens into the
// caller's buffer, which saves a copy each way.
type compact struct {
	transport.Transport // carries the records

	records tlsrecord.Conn

	// input begins with opened bytes of data that a Read had no room for, and the trailer of
	// their record. Then come the records that are yet to be opened.
	input *buffer.Buffer
	// output is sealed. It is sent as it is or never, so no write that fails can repeat a nonce.
	output          *buffer.Buffer
	opened, trailer uint16
	owesShutdown    bool // of the inner transport's output, once ours has been sent
}

// withState is a compact with the state of its handshake, which takes more memory than all the rest.
type withState struct {
	*compact
	state    tls.ConnectionState // never changes
	onlyHTTP bool                // see [handler.onlyHTTPSees]
}

// Shrunk implements conn.Shrinker. It drops the state if only requests could have seen it, since no more will come.
func (t *withState) Shrunk() transport.Transport {
	if t.onlyHTTP {
		return t.compact
	}
	return t
}

// Read opens the records that have arrived and fit, up to about transport.RecordsPerRead.
func (t *compact) Read(p []byte) (n int, err error) {
	if t.output.Len() > transport.MaxBacklog {
		return 0, transport.ErrBacklog
	}
	if t.isDrained() { // as before nearly every wait
		return 0, transport.ErrWouldBlock
	}
	for count := 0; err == nil && n < len(p) && (n == 0 || count < transport.RecordsPerRead); count++ {
		if t.opened > 0 {
			n += t.takeOpened(p[n:])
			continue
		}
		var record []byte
		if record, err = t.records.Next(t.input.Bytes()); record != nil {
			var size int
			size, err = t.open(p[n:], record)
			n += size
		} else if n > 0 {
			break // t.records repeats its error, but the inner transport might not
		} else if err == nil {
			err = t.receive()
		}
	}
	t.reply()
	if t.input = t.input.Fitted(); n > 0 {
		return n, nil
	}
	return 0, err
}

// isDrained reports whether a read is known to find no input and no error, without taking a buffer to ask.
func (t *compact) isDrained() bool {
	socket, ok := t.Transport.(*transport.Socket)
	return ok && socket.Drained() && t.input == nil && t.records.ReadErr() == nil
}

// open returns how much of the record's data is now in p. It leaves any other for takeOpened.
func (t *compact) open(p, record []byte) (int, error) {
	data, offset, err := t.records.Open(p, record)
	if offset > 0 && len(data) > 0 {
		t.input.Consume(offset)
		t.opened, t.trailer = uint16(len(data)), uint16(len(record)-offset-len(data))
		return 0, nil
	}
	t.input.Consume(len(record))
	t.reply()
	return len(data), err
}

func (t *compact) takeOpened(p []byte) int {
	n := copy(p, t.input.Bytes()[:t.opened])
	t.input.Consume(n)
	if t.opened -= uint16(n); t.opened == 0 {
		t.input.Consume(int(t.trailer))
	}
	return n
}

// receive adds one read to the input, which is less than a record.
func (t *compact) receive() error {
	held := t.input.Len()
	room := reserve(&t.input, readSize-held)
	n, err := t.Transport.Read(room[:readSize-held])
	if t.input.Extend(n); held > 0 && err == io.EOF { //nolint:errorlint // never wrapped
		return io.ErrUnexpectedEOF
	}
	return err
}

// reserve returns an empty slice at the end of *b, with a capacity of at least size.
func reserve(b **buffer.Buffer, size int) []byte {
	if len((*b).Room()) < size {
		*b = (*b).Moved(max(size, (*b).Len()))
	}
	return (*b).Room()[:0]
}

// reply seals what the peer is owed. After an alert the output ends (RFC 8446, section 6.2).
func (t *compact) reply() {
	if t.records.OwesReply() {
		t.seal(t.records.SealReply)
		t.owesShutdown = t.records.WriteErr() != nil
	}
}

// seal adds a record of the protocol's own to the output.
func (t *compact) seal(control func([]byte) []byte) {
	sealed := control(reserve(&t.output, tlsrecord.MaxControl))
	t.output.Extend(len(sealed))
}

// Write seals a chunk once the last one has gone.
func (t *compact) Write(p []byte) (int, error) {
	if failure := t.records.WriteErr(); failure != nil {
		return 0, cmp.Or(t.Flush(), failure) // no Flush follows a failure, and an alert must end the output
	}
	if err := t.send(); err != nil {
		return 0, err
	}
	p = p[:min(len(p), buffer.Chunk)]
	sealed := t.records.Seal(reserve(&t.output, tlsrecord.MaxSealed(len(p))), p)
	t.output.Extend(len(sealed))
	return len(p), nil
}

// send passes on the output. After ErrWouldBlock it offers the same bytes again, as it must.
func (t *compact) send() (err error) {
	if t.output.Len() > 0 && t.records.PeerAborted() { // nothing may follow its alert (RFC 8446, section 6)
		return t.records.WriteErr()
	}
	for err == nil && t.output.Len() > 0 {
		var n int
		n, err = t.Transport.Write(t.output.Bytes())
		t.output.Consume(n)
	}
	t.output = t.output.Fitted()
	return err
}

// Flush implements [transport.Transport].
func (t *compact) Flush() error {
	inner := t.Transport
	if err := t.send(); err != nil {
		return err
	}
	if err := inner.Flush(); err != nil || !t.owesShutdown {
		return err
	}
	t.owesShutdown = false
	_ = inner.CloseWrite() // close_notify has told the peer, which may have left at once
	return inner.Flush()
}

// NeedsFlush implements [transport.Transport].
func (t *compact) NeedsFlush() bool { return t.output.Len() > 0 || t.Transport.NeedsFlush() }

// CloseWrite implements [transport.Transport].
func (t *compact) CloseWrite() error {
	t.seal(t.records.SealClose)
	t.owesShutdown = true
	return nil
}

// Unread implements [transport.Transport].
func (t *compact) Unread() int { return t.input.Len() + t.Transport.Unread() }

// Unsent implements [transport.Transport].
func (t *compact) Unsent() transport.Unsent {
	u := t.Transport.Unsent()
	u.Held += t.output.Len()
	return u
}

// Close sends close_notify if that can be done without waiting.
func (t *compact) Close() error {
	t.seal(t.records.SealClose)
	_ = t.send() // the peer may be gone, and has had all the data
	t.release()
	return t.Transport.Close()
}

// Reset implements [transport.Transport].
func (t *compact) Reset() error {
	t.release()
	return t.Transport.Reset()
}

func (t *compact) release() {
	t.records.Erase()
	t.input.Release()
	t.output.Release()
	t.input, t.output, t.opened = nil, nil, 0
}
