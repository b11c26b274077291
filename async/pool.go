package async

import (
	"context"
	"fmt"
	"github.com/stackless-go/stackless/internal/caller"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/sched"
	"runtime"
)

// A Pool is several loops, each on a goroutine of its own. A new task goes to
// whichever loop is free, and then stays there. Its methods may be called from
// any goroutine.
type Pool sched.Pool

func (p *Pool) core() *sched.Pool { return (*sched.Pool)(p) }

// NewPool starts n loops, or GOMAXPROCS of them if n is zero. It panics if n is negative.
func NewPool(n int, opts ...Option) *Pool {
	if n < 0 {
		panic(fmt.Sprintf("async: NewPool(%d): the number of loops must not be negative", n))
	}
	if n == 0 {
		n = runtime.GOMAXPROCS(0)
	}
	p, config := new(sched.Pool), configure(opts)
	config.Wake = nil
	p.Init(n, config)
	return (*Pool)(p)
}

// Go starts fn as a task on a free loop. A failure goes to the error handler.
// After Shutdown has been called, Go returns [ErrClosed] and fn does not run.
//
//go:noinline
func (p *Pool) Go(fn func(Await) error) error {
	return submit(p, &detachedJob{rt.MainOf(fn), sched.OriginAt(caller.PC())})
}

// Shutdown refuses new tasks and waits for the pool's to end.
func (p *Pool) Shutdown(ctx context.Context) error {
	done := p.core().Drain()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}
	p.core().Cancel()
	<-done
	return ctx.Err()
}

func (p *Pool) submit(j sched.Job) bool { return p.core().Submit(j) }
