package rt

import "reflect"

// These functions let generated code work with a type that it cannot name. An
// argument called _ only gives the type. A witness of T is a nil *T.

// Zero returns the zero T.
func Zero[T any](_ T) (zero T) { return zero }

// Fresh returns a new variable.
func Fresh[T any](_ *T) *T { return new(T) }

// FreshPath is [Fresh] for a struct, and also fills the embedded pointers on a path
// of field numbers, so that a field promoted through them can be selected.
func FreshPath[T any](_ *T, path ...int) *T {
	root := new(T)
	v := reflect.ValueOf(root).Elem()
	for _, i := range path {
		if v = v.Field(i); v.Kind() == reflect.Pointer {
			target := reflect.New(v.Type().Elem())
			reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem().Set(target) // the field is unexported
			v = target.Elem()
		}
	}
	return root
}

// Renew returns a new variable with the value of *p.
func Renew[T any](p *T) *T {
	v := *p
	return &v
}

// Witness returns the witness of its argument's type.
func Witness[T any](_ T) *T { return nil }

// ZeroOf returns the zero value of a witness's type.
func ZeroOf[T any](_ *T) (zero T) { return zero }

// WitnessOf returns the witness of T.
func WitnessOf[T any]() *T { return nil }
