package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func Example_trace() {
	dir, err := os.MkdirTemp("", "hello")
	if err != nil {
		log.Fatal(err)
	}
	*traceFile = filepath.Join(dir, "trace.json")
	main()
	trace, err := os.ReadFile(*traceFile)
	*traceFile = ""
	fmt.Println(strings.Count(string(trace), `"name":"finish"`), "tasks finished", err, os.RemoveAll(dir))
	// Output:
	// hello
	// world
	// 3 tasks finished <nil> <nil>
}
