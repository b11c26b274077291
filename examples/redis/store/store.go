// Package store is a small Redis without its sockets: keys, channels and commands.
//
// It takes no locks. The tasks of one loop never overlap, so they can share a [Store]
// as it is; goroutines would hold one mutex around each call on it and its sessions.
package store

import (
	"container/heap"
	"time"

	"github.com/stackless-go/stackless/examples/redis/resp"
)

// A Store is what all clients share.
type Store struct {
	now      func() time.Time
	entries  map[string]*entry
	expiring expiryHeap
	channels map[string]map[*Session]struct{}

	// Only one session runs at a time, so one of each will do, and an idle session has none.
	args    [][]byte
	replies resp.Replies
}

type entry struct {
	key     string
	value   []byte
	expires int64 // in Unix milliseconds, or zero for never
	index   int   // in the heap, if it expires
}

// New returns an empty store that tells the time by now.
func New(now func() time.Time) *Store {
	return &Store{now: now, entries: map[string]*entry{}, channels: map[string]map[*Session]struct{}{}}
}

// Sweep frees some of the keys that have expired, and reports whether to call it again.
// Commands never see such keys, swept or not.
func (s *Store) Sweep() (more bool) {
	const batch = 1000
	now := s.millis()
	for range batch {
		if len(s.expiring) == 0 || s.expiring[0].expires > now {
			return false
		}
		s.remove(s.expiring[0])
	}
	return true
}

func (s *Store) millis() int64 { return s.now().UnixMilli() }

// find returns nil if there is no such key.
func (s *Store) find(key []byte) *entry {
	e := s.entries[string(key)]
	if e != nil && e.expires != 0 && e.expires <= s.millis() {
		s.remove(e)
		return nil
	}
	return e
}

func (s *Store) add(key []byte) *entry {
	e := &entry{key: string(key)}
	s.entries[e.key] = e
	return e
}

func (s *Store) remove(e *entry) {
	s.setExpiry(e, 0)
	delete(s.entries, e.key)
}

func (s *Store) setExpiry(e *entry, expires int64) {
	if e.expires != 0 {
		heap.Remove(&s.expiring, e.index)
	}
	if e.expires = expires; expires != 0 {
		heap.Push(&s.expiring, e)
	}
}

// set copies value, over the old one unless that would waste much memory.
func (e *entry) set(value []byte) {
	if cap(e.value) > 2*len(value)+32 {
		e.value = nil
	}
	e.value = append(e.value[:0], value...)
}

// An expiryHeap has the entry that expires first at its top.
type expiryHeap []*entry

func (h *expiryHeap) Len() int           { return len(*h) }
func (h *expiryHeap) Less(i, j int) bool { return (*h)[i].expires < (*h)[j].expires }

func (h *expiryHeap) Swap(i, j int) {
	all := *h
	all[i], all[j] = all[j], all[i]
	all[i].index, all[j].index = i, j
}

func (h *expiryHeap) Push(x any) {
	e := x.(*entry)
	e.index, *h = len(*h), append(*h, e)
}

func (h *expiryHeap) Pop() any {
	all, last := *h, len(*h)-1
	e := all[last]
	all[last], *h = nil, all[:last]
	return e
}
