package rt

// These functions let generated code work with a type that it cannot name. An
// argument called _ only gives the type. A witness of T is a nil *T.

// Zero returns the zero T.
func Zero[T any](_ T) (zero T) { return zero }

// Fresh returns a new variable.
func Fresh[T any](_ *T) *T { return new(T) }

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
