package reactor

// A Ring is an io_uring that makes many receives or sends in one system call.
// Only its loop may use it.
//
// No operation waits in the kernel, and none outlives the Run that submits it. So nothing
// is ever canceled, no completion is late, and a socket that nobody reads is not read.
type Ring struct {
	queues  ringQueues
	results [RingSize]int32
}

// Receive adds a receive into p to the next Run, which takes at most [RingSize] operations.
// p is on the heap and not empty. The caller keeps it, and keeps fd open, until Run returns.
func (r *Ring) Receive(fd int32, p []byte) { r.queues.push(opRecv, fd, p) }

// Send is Receive for a send of p.
func (r *Ring) Send(fd int32, p []byte) { r.queues.push(opSend, fd, p) }

// Run performs the operations that were added. It returns a count or a negated errno for
// each, in the same order. They are valid until the next Run.
func (r *Ring) Run() []int32 {
	results := r.results[:r.queues.pushed]
	r.queues.run(results)
	return results
}

// ringPoller is epoll, and closes the ring that is beside it.
type ringPoller struct {
	*epoll
	ring Ring
}

func (p *ringPoller) Close() {
	p.epoll.Close()
	p.ring.queues.close()
}
