package store

import (
	"maps"
	"slices"

	"github.com/stackless-go/stackless/examples/redis/resp"
)

func suitsSubscribers(name []byte) bool {
	return slices.Contains([]string{"SUBSCRIBE", "UNSUBSCRIBE", "PING", "QUIT"}, string(name))
}

func (s *Session) subscribe(names [][]byte) {
	if s.channels == nil {
		s.channels = map[string]struct{}{}
	}
	for _, name := range names {
		channel := string(name)
		if s.store.channels[channel] == nil {
			s.store.channels[channel] = map[*Session]struct{}{}
		}
		s.store.channels[channel][s], s.channels[channel] = struct{}{}, struct{}{}
		s.confirm("subscribe", name)
	}
}

func (s *Session) unsubscribe(names [][]byte) {
	if len(names) == 0 {
		for _, channel := range slices.Sorted(maps.Keys(s.channels)) {
			names = append(names, []byte(channel))
		}
	}
	if len(names) == 0 {
		s.confirm("unsubscribe", nil)
	}
	for _, name := range names {
		s.leave(string(name))
		s.confirm("unsubscribe", name)
	}
}

func (s *Session) confirm(action string, channel []byte) {
	replies := &s.store.replies
	replies.Array(3)
	replies.Bulk([]byte(action))
	if channel == nil {
		replies.Null()
	} else {
		replies.Bulk(channel)
	}
	replies.Int(int64(len(s.channels)))
}

func (s *Session) leave(channel string) {
	subscribers := s.store.channels[channel]
	delete(s.channels, channel)
	if delete(subscribers, s); len(subscribers) == 0 {
		delete(s.store.channels, channel)
	}
}

// publish never waits for a subscriber. One that is too far behind is dropped.
func (s *Session) publish(args [][]byte) {
	var message resp.Replies
	message.Array(3)
	message.Bulk([]byte("message"))
	message.Bulk(args[0])
	message.Bulk(args[1])
	var receivers int64
	for subscriber := range s.store.channels[string(args[0])] {
		if client := subscriber.client; client.Queued() <= maxBehind && client.Queue(message) == nil {
			receivers++
		} else {
			subscriber.Close()
			_ = client.Close() // it reports the unsent output, which is the point
		}
	}
	s.store.replies.Int(receivers)
}
