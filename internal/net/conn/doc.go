// Package conn is the core of asyncnet's Conn, Listener and UDPConn: it lets tasks wait
// for a [transport.Source], and keeps a connection's input and output.
//
// # Who owns a connection
//
// No loop does. Each operation runs on its caller, under the connection's one mutex,
// since passing it to an owner would deadlock a nested Run and could not refuse a Queue
// at once. These invariants make that safe. Code and tests cite them by number.
//
//  1. A parked task is watched by its own loop. The reader's loop has the inline
//     registration. A loop on which only writers or hang-up cases wait has a [watch].
//  2. Output that nobody waits for has a running sender. Queue leaves the sending to the
//     registered loop only while that loop runs, and otherwise sends at once. Output that
//     has stalled is watched by that loop, or else by the background sender.
//  3. One task claims reading for a whole operation, Copy's write included. Only that
//     task touches the input, or its loop while it waits in Next. A second case in one
//     Select shares the first one's claim.
//  4. The kernel does nothing for a connection between two holds of its mutex: see [batch].
//     So there is no completion or wake that one goroutine could take from another.
//  5. The mutex is never held while anything waits. It is taken before a registry's
//     mutex and before a loop's inbox, and no goroutine waits for a second one.
//  6. Memory that was lent never carries another connection's bytes: see [spares].
//  7. Output that was accepted is delivered, or both ends learn that it was not. It is
//     dropped only by breakOutput and reset. Then the transport is closed with Reset, and
//     the loss goes to a caller or to reportLoss.
//  8. A failure that one call has taken from the system is kept, and takes the place of
//     io.EOF for the reader.
//  9. Input that had arrived when a read deadline or a shutdown was first noticed can be read.
package conn
