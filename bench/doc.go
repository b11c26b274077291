// Bench measures stackless beside goroutines and gnet, and beside tokio and C# where
// cargo and dotnet are installed. It needs Linux. From the root of the repository:
//
//	go run -C bench .
//
// It builds what is in programs, runs them in turns, and prints tables and the verdict
// on each target. Flags choose workloads and peers; -update rewrites the figures of
// docs/performance.md, which describes the workloads.
package main
