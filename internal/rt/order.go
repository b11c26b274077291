package rt

// Keep stores a slice bound that is evaluated ahead of its place.
func Keep[B ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr](to *int, bound B) (_ struct{}) {
	if *to = int(bound); B(*to) != bound {
		*to = -1 // no slice is that long
	}
	return
}

// After returns v. As its argument, a variable is read after the calls of [Keep]
// beside it, and an array is evaluated even if only its length is wanted.
func After[T any](v T, _ ...struct{}) T { return v }
