package rt

import "unsafe"

// This file holds what the package assumes about gc's layouts: an interface is a
// type word and a data word, a pointer or func value is its own data word, and a
// defined type has the layout of its underlying type.

type interfaceWords struct{ typ, data unsafe.Pointer }

func wordsOf(v any) interfaceWords { return *(*interfaceWords)(unsafe.Pointer(&v)) }

// A methodTable is the first word of a Frame. It identifies the frame's type, and is never freed or moved.
type methodTable uintptr

type frameWords struct {
	methods methodTable
	link    *Link
}

func methodsOf(f Frame) methodTable { return *(*methodTable)(unsafe.Pointer(&f)) }

// frame returns the frame that l is the first field of. The pragma is for peek.go.
//
//go:norace
func (l *Link) frame() Frame { return *(*Frame)(unsafe.Pointer(&frameWords{l.methods, l})) }

func (t methodTable) hash() uint { return uint(uint32(t) * 0x9e3779b1 >> 16) }

// MainOf converts a func(async.Await) error without wrapping it.
func MainOf[A ~struct{ engine *Engine }](fn func(A) error) Main {
	return *(*Main)(unsafe.Pointer(&fn))
}

// A Func is a func value of any type.
type Func struct{ value unsafe.Pointer }

// Calling records that fn, a func value, is about to be called, and returns it.
func Calling[F any](e *Engine, fn F) F {
	e.callee = *(*unsafe.Pointer)(unsafe.Pointer(&fn))
	return fn
}

// Callee returns the func value through which a literal has just been called.
func (e *Engine) Callee() Func {
	fn := Func{e.callee}
	e.callee = nil
	return fn
}

// Store writes v to a slot whose type has the same layout. Frames use such
// slots for types that have no name at package level.
func Store[S, T any](slot *S, v T) { *(*T)(unsafe.Pointer(slot)) = v }

// Load undoes [Store]. The second argument only gives the type.
func Load[S, T any](slot *S, _ T) T { return *(*T)(unsafe.Pointer(slot)) }

// Pointer is the slot type for one pointer word.
type Pointer = unsafe.Pointer
