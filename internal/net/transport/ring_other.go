//go:build !linux

package transport

import "github.com/stackless-go/stackless/internal/net/reactor"

// NewBatch returns nil, since only Linux has rings.
func NewBatch(*reactor.Reactor) Batch { return nil }
