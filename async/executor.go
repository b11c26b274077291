package async

import (
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/sched"
)

// An Executor is somewhere to start a task: a [*Loop] or a [*Pool].
type Executor interface {
	// Go starts fn as a task, or returns ErrClosed.
	Go(fn func(Await) error) error

	submit(sched.Job) bool
}

func submit(on Executor, j sched.Job) error {
	if !on.submit(j) {
		return ErrClosed
	}
	return nil
}

// A detachedJob starts a task that has no handle.
type detachedJob struct {
	main   rt.Main
	origin sched.Origin
}

func (j *detachedJob) Start(l *sched.Loop) { l.Root().Go(j.main, j.origin) }
