// Package asyncdebug shows what the loops and tasks of a running program are doing.
//
//   - [Dump] and [DumpJSON] write the task tree, and [DumpOnSignal] does so on request.
//   - [WriteProfile] writes the waiting tasks for go tool pprof.
//   - [Watch] reports a task that holds its loop for too long.
//   - [ReadMetrics] returns counters to publish.
//   - [StartTrace] records each task's life for Perfetto.
//   - [Handler] serves these over HTTP, with a live page, and to "stackless dump".
//
// Every function may be called from any goroutine or task, covers all the loops of
// the process, and works in plain and lowered builds. Importing the package starts
// nothing and registers no HTTP route.
package asyncdebug
