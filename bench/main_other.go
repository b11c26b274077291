//go:build !linux

package main

import "log"

func main() { log.Fatal("The benchmarks need Linux, for its process clocks, core affinity and epoll.") }
