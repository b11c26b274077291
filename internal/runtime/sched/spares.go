package sched

// maxSpare bounds the unused records of one type that a loop keeps.
const maxSpare = 2048

// Spares keeps unused values of one type for one loop.
type Spares[T any] struct{ free []*T }

// SparesOf returns l's spare values of type T.
func SparesOf[T any](l *Loop) *Spares[T] { return Local[Spares[T]](l) }

// Local returns l's one value of type T, which is zero at first.
func Local[T any](l *Loop) *T { return localIn[T](&l.locals) }

func localIn[T any](locals *[]any) *T {
	for _, v := range *locals {
		if v, ok := v.(*T); ok {
			return v
		}
	}
	v := new(T)
	*locals = append(*locals, v)
	return v
}

// Get returns a value as Put received it, or a zero one.
func (s *Spares[T]) Get() *T {
	last := len(s.free) - 1
	if last < 0 {
		return new(T)
	}
	v := s.free[last]
	s.free[last] = nil
	s.free = s.free[:last]
	return v
}

// Put keeps v, which should retain nothing.
func (s *Spares[T]) Put(v *T) {
	if len(s.free) < maxSpare {
		s.free = append(s.free, v)
	}
}
