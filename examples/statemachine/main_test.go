package main

func Example() {
	main()
	// Output:
	// async function: 7
	// state machine:  7
}
