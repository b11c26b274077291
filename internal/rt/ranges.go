package rt

import (
	"reflect"
	"unicode/utf8"
)

// NextRune returns the rune at s[i:] and the index after it, which is i at the end of s.
func NextRune[S ~string](s S, i int) (r rune, next int) {
	r, width := utf8.DecodeRuneInString(string(s[i:]))
	return r, i + width
}

// A MapIter is a range loop over a map that can be left and taken up again.
type MapIter struct {
	iter      reflect.MapIter
	key, elem reflect.Value // storage, so that a step allocates nothing
}

// RangeMap starts a loop over m.
func RangeMap[M ~map[K]V, K comparable, V any](m M) *MapIter {
	it := &MapIter{key: reflect.ValueOf(new(K)).Elem(), elem: reflect.ValueOf(new(V)).Elem()}
	it.iter.Reset(reflect.ValueOf(m))
	return it
}

// Next moves to the next entry and reports whether there is one.
func (it *MapIter) Next() bool { return it.iter.Next() }

// MapKey returns the key of the entry that it is at.
func MapKey[M ~map[K]V, K comparable, V any](it *MapIter, _ M) K {
	it.key.SetIterKey(&it.iter)
	return take[K](it.key)
}

// MapElem returns the value of the entry that it is at.
func MapElem[M ~map[K]V, K comparable, V any](it *MapIter, _ M) V {
	it.elem.SetIterValue(&it.iter)
	return take[V](it.elem)
}

func take[T any](storage reflect.Value) (v T) {
	p := storage.Addr().Interface().(*T)
	v, *p = *p, v
	return v
}
