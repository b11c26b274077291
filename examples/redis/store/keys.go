package store

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

var (
	errSyntax  = errors.New("syntax error")
	errInteger = errors.New("value is not an integer or out of range")
	errExpiry  = errors.New("invalid expire time in 'set' command")
)

func (s *Session) get(args [][]byte) {
	if e := s.store.find(args[0]); e != nil {
		s.store.replies.Bulk(e.value)
	} else {
		s.store.replies.Null()
	}
}

func (s *Session) set(args [][]byte) {
	store := s.store
	options, err := store.parseSet(args[2:])
	if err != nil {
		store.replies.Error(err.Error())
		return
	}
	e := store.find(args[0])
	switch {
	case e == nil && options.ifPresent, e != nil && options.ifAbsent:
		store.replies.Null()
		return
	case e == nil:
		e = store.add(args[0])
	}
	if e.set(args[1]); !options.keepTTL {
		store.setExpiry(e, options.expires)
	}
	store.replies.Status("OK")
}

type setOptions struct {
	expires                      int64
	ifAbsent, ifPresent, keepTTL bool
}

// parseSet reads [NX|XX] [EX seconds|PX millis|EXAT seconds|PXAT millis|KEEPTTL].
func (s *Store) parseSet(args [][]byte) (o setOptions, err error) {
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch option := upper(args[0]); string(option) {
		case "NX":
			o.ifAbsent = true
		case "XX":
			o.ifPresent = true
		case "KEEPTTL":
			o.keepTTL = true
		case "EX", "PX", "EXAT", "PXAT":
			if args = args[1:]; len(args) == 0 || o.expires != 0 {
				return o, errSyntax
			}
			o.expires, err = s.parseExpiry(option, args[0])
		default:
			return o, errSyntax
		}
	}
	if o.ifAbsent && o.ifPresent || o.keepTTL && o.expires != 0 {
		return o, errSyntax
	}
	return o, err
}

func (s *Store) parseExpiry(option, arg []byte) (int64, error) {
	var from, unit int64 = 0, 1
	if option[0] == 'E' {
		unit = 1000
	}
	if !bytes.HasSuffix(option, []byte("AT")) {
		from = s.millis()
	}
	switch n, ok := parseInt(arg); {
	case !ok:
		return 0, errInteger
	case n <= 0 || n > (math.MaxInt64-from)/unit:
		return 0, errExpiry
	default:
		return from + n*unit, nil
	}
}

const maxIntSize = len("-9223372036854775808")

// parseInt accepts a number only as Redis would print it: no plus, no leading zero.
func parseInt(text []byte) (n int64, ok bool) {
	if len(text) > maxIntSize {
		return 0, false
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	return n, err == nil && bytes.Equal(text, strconv.AppendInt(make([]byte, 0, maxIntSize), n, 10))
}

func (s *Session) del(keys [][]byte) {
	var removed int64
	for _, key := range keys {
		if e := s.store.find(key); e != nil {
			s.store.remove(e)
			removed++
		}
	}
	s.store.replies.Int(removed)
}

func (s *Session) incr(args [][]byte) {
	store := s.store
	e := store.find(args[0])
	if e == nil {
		e = store.add(args[0])
		e.set([]byte("0"))
	}
	switch n, ok := parseInt(e.value); {
	case !ok:
		store.replies.Error(errInteger.Error())
	case n == math.MaxInt64:
		store.replies.Error("increment or decrement would overflow")
	default:
		e.value = strconv.AppendInt(e.value[:0], n+1, 10)
		store.replies.Int(n + 1)
	}
}

func (s *Session) ttl(args [][]byte) {
	const missing, lasting = -2, -1
	switch e := s.store.find(args[0]); {
	case e == nil:
		s.store.replies.Int(missing)
	case e.expires == 0:
		s.store.replies.Int(lasting)
	default:
		s.store.replies.Int((e.expires - s.store.millis() + 500) / 1000)
	}
}

// dbsize also counts keys that have expired and wait to be swept, as Redis does.
func (s *Session) dbsize([][]byte) { s.store.replies.Int(int64(len(s.store.entries))) }
