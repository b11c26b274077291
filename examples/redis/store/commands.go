package store

import (
	"bytes"
	"fmt"
	"math"
)

const many = math.MaxInt

// A command is a function of the arguments after its name, with bounds on their number.
type command struct {
	run      func(*Session, [][]byte)
	min, max int
}

// lookup is a switch because that is several times faster than a map.
func lookup(name []byte) command {
	switch string(name) {
	case "GET":
		return command{(*Session).get, 1, 1}
	case "SET":
		return command{(*Session).set, 2, many}
	case "DEL":
		return command{(*Session).del, 1, many}
	case "INCR":
		return command{(*Session).incr, 1, 1}
	case "TTL":
		return command{(*Session).ttl, 1, 1}
	case "DBSIZE":
		return command{(*Session).dbsize, 0, 0}
	case "PING":
		return command{(*Session).ping, 0, 1}
	case "ECHO":
		return command{(*Session).echo, 1, 1}
	case "SUBSCRIBE":
		return command{(*Session).subscribe, 1, many}
	case "UNSUBSCRIBE":
		return command{(*Session).unsubscribe, 0, many}
	case "PUBLISH":
		return command{(*Session).publish, 2, 2}
	case "CONFIG":
		return command{(*Session).config, 2, 2}
	case "QUIT":
		return command{(*Session).quit, 0, many}
	case "POST", "HOST:": // a web page has made a browser connect, and its body must not be obeyed
		return command{(*Session).refuseHTTP, 0, many}
	}
	return command{}
}

func (s *Session) execute(args [][]byte) {
	name, args := upper(args[0]), args[1:]
	switch c := lookup(name); {
	case c.run == nil:
		s.store.replies.Error(fmt.Sprintf("unknown command '%.64s'", name))
	case len(args) < c.min || len(args) > c.max:
		s.store.replies.Error(fmt.Sprintf("wrong number of arguments for '%s' command", bytes.ToLower(name)))
	case len(s.channels) > 0 && !suitsSubscribers(name):
		s.store.replies.Error(fmt.Sprintf("Can't execute '%s': only SUBSCRIBE / UNSUBSCRIBE / PING / QUIT are allowed in this context", bytes.ToLower(name)))
	default:
		c.run(s, args)
	}
}

// upper works in place, and so allocates nothing.
func upper(word []byte) []byte {
	for i, b := range word {
		if 'a' <= b && b <= 'z' {
			word[i] -= 'a' - 'A'
		}
	}
	return word
}

func (s *Session) ping(args [][]byte) {
	replies := &s.store.replies
	switch {
	case len(s.channels) > 0:
		replies.Array(2)
		replies.Bulk([]byte("pong"))
		replies.Bulk(bytes.Join(args, nil))
	case len(args) > 0:
		replies.Bulk(args[0])
	default:
		replies.Status("PONG")
	}
}

func (s *Session) echo(args [][]byte) { s.store.replies.Bulk(args[0]) }

// settings are what redis-benchmark asks for. They say that nothing is saved to disk.
var settings = map[string]string{"save": "", "appendonly": "no"}

func (s *Session) config(args [][]byte) {
	replies := &s.store.replies
	switch value, known := settings[string(args[1])]; {
	case string(upper(args[0])) != "GET":
		replies.Error("only CONFIG GET is supported")
	case known:
		replies.Array(2)
		replies.Bulk(args[1])
		replies.Bulk([]byte(value))
	default:
		replies.Array(0)
	}
}

func (s *Session) quit([][]byte) {
	s.store.replies.Status("OK")
	s.err = ErrQuit
}

func (s *Session) refuseHTTP([][]byte) {
	s.store.replies.Error("this is not an HTTP server")
	s.err = ErrQuit
}
