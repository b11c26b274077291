package resp

import (
	"strconv"
	"strings"
)

// Replies is a run of encoded replies.
type Replies []byte

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

// Status adds a simple string, which must have no line break.
func (r *Replies) Status(text string) { *r = append(append(append(*r, '+'), text...), "\r\n"...) }

// Error adds an error. Its text may quote a client: it cannot end the reply early.
func (r *Replies) Error(text string) { *r = append(*r, "-ERR "+oneLine.Replace(text)+"\r\n"...) }

// Int adds an integer.
func (r *Replies) Int(n int64) { r.header(':', n) }

// Bulk adds a string of any bytes.
func (r *Replies) Bulk(value []byte) {
	r.header('$', int64(len(value)))
	*r = append(append(*r, value...), "\r\n"...)
}

// Null adds the reply that stands for no value.
func (r *Replies) Null() { *r = append(*r, "$-1\r\n"...) }

// Array says that the next n replies are one.
func (r *Replies) Array(n int) { r.header('*', int64(n)) }

func (r *Replies) header(kind byte, n int64) {
	*r = append(strconv.AppendInt(append(*r, kind), n, 10), "\r\n"...)
}
