package sched

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Job is a task that has not been given a loop yet.
type Job interface {
	// Start is called on the chosen loop, and starts the task there.
	Start(l *Loop)
}

// A Pool is several loops, each on a goroutine of its own. A job goes to a loop
// that is asleep, or else waits for the first that finishes a turn.
//
//  1. No job waits while a worker is idle.
//  2. Once draining, the pool closes its loops when all are idle and have no tasks or messages.
//  3. A worker receives messages only while it is not idle. Otherwise (2) could miss a task that a message starts.
type Pool struct {
	workers []*worker
	done    chan struct{} // closed when every loop has
	waiting atomic.Bool   // there are jobs

	mu       sync.Mutex
	jobs     []Job
	draining bool // Shutdown has been called
	closed   bool // the loops have been told to close
	canceled bool // before their tasks had ended
	running  int
}

type worker struct {
	loop Loop
	pool *Pool

	// Guarded by pool.mu.
	idle  bool
	tasks int // as of going idle
}

// jobsPerTurn bounds the jobs that a loop starts before it attends to its other tasks.
// It starts one more for each task that the turn had to run, so that jobs keep up.
const jobsPerTurn = 32

// Init starts n loops.
func (p *Pool) Init(n int, config Config) {
	p.makeWorkers(n, config)
	if h := p.workers[0].loop.Host(); h != nil {
		for _, w := range p.workers {
			h.Drive(&w.loop)
		}
		return
	}
	var entered sync.WaitGroup // so that no Close finds a loop undriven
	entered.Add(n)
	for _, w := range p.workers {
		go func() {
			_ = w.loop.enter() // a new loop is neither closed nor driven
			entered.Done()
			w.run()
		}()
	}
	entered.Wait()
}

func (p *Pool) makeWorkers(n int, config Config) {
	p.done, p.running = make(chan struct{}), n
	for range n {
		w := &worker{pool: p, idle: true}
		w.loop.Init(config)
		w.loop.worker = w
		w.loop.Hold()
		p.workers = append(p.workers, w)
	}
}

// run drives a new worker's loop, which the caller has entered, until that closes.
func (w *worker) run() {
	w.loop.idle() // it starts out idle, so it waits for a message before its first turn (3)
	w.setIdle(false)
	w.loop.drive((*Loop).work)
}

// Loops returns the pool's loops.
func (p *Pool) Loops() []*Loop {
	loops := make([]*Loop, len(p.workers))
	for i, w := range p.workers {
		loops[i] = &w.loop
	}
	return loops
}

// OnlyLoop returns the pool's loop, or nil if it has several.
func (p *Pool) OnlyLoop() *Loop {
	if len(p.workers) > 1 {
		return nil
	}
	return &p.workers[0].loop
}

// Submit has j started on a free loop, from any goroutine. It reports false once Shutdown has been called.
func (p *Pool) Submit(j Job) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.draining {
		return false
	}
	if w := p.leastLoadedIdle(); w != nil {
		w.idle = false
		return w.loop.send(message{runner: Func(func() { j.Start(&w.loop) }), urgent: true}, closing)
	}
	p.jobs = append(p.jobs, j)
	p.waiting.Store(true)
	return true
}

func (p *Pool) leastLoadedIdle() (best *worker) {
	for _, w := range p.workers {
		if w.idle && (best == nil || w.tasks < best.tasks) {
			best = w
		}
	}
	return best
}

// take returns the oldest job, or nil.
func (p *Pool) take() Job {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.jobs) == 0 {
		return nil
	}
	j := p.jobs[0]
	if p.jobs[0], p.jobs = nil, p.jobs[1:]; len(p.jobs) == 0 {
		p.jobs = nil
		p.waiting.Store(false)
	}
	return j
}

// work is runToEnd for a loop of a pool.
func (l *Loop) work() {
	w := l.worker
	for {
		l.turn()
		w.startJobs()
		switch {
		case !l.alive():
			if !w.pool.waiting.Load() && l.tryLeave() {
				l.log.flush()
				w.pool.workerEnded()
				return
			}
		case l.busy() || !w.setIdle(true):
			l.poll()
		default:
			l.idle()
			w.setIdle(false)
		}
	}
}

// startJobs takes jobs one at a time, and the next only if the last has run, so
// that none is stuck behind a task that computes for long.
func (w *worker) startJobs() {
	l := &w.loop
	for range jobsPerTurn + l.turnSize {
		if !w.pool.waiting.Load() {
			return
		}
		if j := w.pool.take(); j != nil {
			before := l.ready.len()
			if j.Start(l); l.ready.len() > before {
				l.dispatch(l.ready.popLast())
			}
		}
	}
}

// setIdle reports whether no job is waiting; if one is, the worker is not idle (1).
func (w *worker) setIdle(idle bool) bool {
	p := w.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	w.idle, w.tasks = idle && len(p.jobs) == 0 && !w.loop.inbox.pending.Load(), w.loop.tasks
	p.closeIfDrained()
	return len(p.jobs) == 0
}

func (p *Pool) closeIfDrained() {
	if !p.draining || p.closed {
		return
	}
	for _, w := range p.workers {
		if !w.idle || w.tasks > 0 {
			return
		}
	}
	if busy := p.refuseIfNoMessages(); busy == nil {
		p.closeLoops()
	} else { // a message from outside its bubble has not woken it
		busy.send(message{runner: Func(func() {}), urgent: true}, closed)
	}
}

// refuseIfNoMessages makes all loops refuse new tasks at one instant, unless one has a
// message, which may be a task that it has accepted. It then returns that loop, which
// checks again when it is next idle.
func (p *Pool) refuseIfNoMessages() (busy *Loop) {
	for _, w := range p.workers {
		w.loop.inbox.mu.Lock()
		defer w.loop.inbox.mu.Unlock()
		if len(w.loop.inbox.messages) > 0 {
			return &w.loop
		}
	}
	for _, w := range p.workers {
		w.loop.inbox.phase = max(w.loop.inbox.phase, closing)
	}
	return nil
}

func (p *Pool) closeLoops() {
	p.closed = true
	for _, w := range p.workers {
		w.loop.send(message{runner: Func(w.loop.beginClose), urgent: true}, closed)
	}
}

func (p *Pool) workerEnded() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running--; p.running == 0 {
		close(p.done)
	}
}

// Drain refuses further jobs. The channel is closed when all tasks have ended and the loops have closed.
func (p *Pool) Drain() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draining = true
	p.closeIfDrained()
	return p.done
}

// Cancel closes the loops of a draining pool now, which cancels their tasks. It
// reports false if they had all ended.
func (p *Pool) Cancel() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.canceled = true
		p.closeLoops()
	}
	return p.canceled && p.running > 0
}

// Ended reports whether every loop has closed, with its output sent. Its log may not be written yet.
func (p *Pool) Ended() bool {
	return !slices.ContainsFunc(p.workers, func(w *worker) bool {
		w.loop.inbox.mu.Lock()
		defer w.loop.inbox.mu.Unlock()
		return w.loop.inbox.phase != closed
	})
}

// Processors returns the loop's share of GOMAXPROCS, which the loops of a pool divide.
func (l *Loop) Processors() int {
	loops := 1
	if l.worker != nil {
		loops = len(l.worker.pool.workers)
	}
	return (Processors(l.Host()) + loops - 1) / loops
}

// hostProcessors is what a simulated host has, so that a seed means the same on every machine.
const hostProcessors = 2

// Processors returns GOMAXPROCS, or what stands for that on h if it is not nil.
func Processors(h *Host) int {
	if h != nil {
		return hostProcessors
	}
	return runtime.GOMAXPROCS(0)
}

// CleaningUp reports whether a loop of the pool is running something or has a task
// under a shield. Any goroutine may ask, and the answer is only a hint.
func (p *Pool) CleaningUp() bool {
	return slices.ContainsFunc(p.workers, func(w *worker) bool {
		c := w.loop.Counters()
		return c.InRun || c.Ready > 0 || c.Shields > 0
	})
}
