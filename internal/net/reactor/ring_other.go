//go:build !linux

package reactor

// A Ring exists only on Linux.
type Ring struct{}
