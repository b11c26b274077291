//go:build !amd64 && !arm64

package caller

import "runtime"

// Goroutine identifies the calling goroutine among those that are alive. It is never zero.
func Goroutine() uintptr {
	var header [32]byte
	runtime.Stack(header[:], false)
	var id uintptr
	for _, digit := range header[len("goroutine "):] {
		if digit == ' ' {
			break
		}
		id = 10*id + uintptr(digit-'0')
	}
	return id
}

// PC returns the address that the calling function will return to. That
// function must not be inlined.
func PC() uintptr {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return pc[0]
}
