// Package rt is what generated code calls, and the driver that resumes it.
// It knows nothing of queues, timers or cancellation: those belong to a host,
// such as a loop or a generator, which owns an [Engine].
//
// The package has two faces: abi.go for the compiler and host.go for hosts. The
// engine's state is in engine.go (calls), unwind.go (panics) and stack.go (coroutines).
//
// # The contract with generated code
//
// A function is async if its first parameter is async.Await or [Token]. Lowering
// keeps its name and signature, and adds a [Frame] type for it.
//
//  1. Entry. The function first asks [Engine.Entered]. If that is true it asks
//     [Engine.Resuming], and if so goes on from the state of [Engine.Frame]. Its
//     arguments are then zero.
//  2. Suspension. After each await it asks [Engine.Suspending]. If that is true
//     the results of the await are meaningless: it saves what is live, calls
//     [Engine.Push] and returns. An activation makes one frame, with [New], the
//     first time it needs one. Frames are pushed innermost first.
//  3. Resumption. The driver calls MoveNext on the innermost frame, and on each
//     caller in turn as its callee finishes, so the machine stack stays flat.
//     The function takes its variables out of the frame and clears the slots that
//     hold pointers. A finished frame therefore retains nothing, and is reused.
//  4. Results. When the function finishes, MoveNext gives a struct of its results to
//     [Return]. The caller, resumed next, copies and clears them. Every await has such a
//     receiver: that of a deferred one is [DropResults]. Results are only ever written
//     whole, so none depends on what the last receiver has left.
//  5. Literals. A call through a func value lies between [Calling] and [Engine.Called].
//     A literal asks [Engine.Callee] on entry, since Go gives it no way to name itself.
//  6. Defers. A deferred call that is pending across an await is run by [Defers].
//     Only such functions are resumed for a panic; the driver drops other frames.
//  7. Stacks. While a task runs on a coroutine stack, [Suspend] switches stacks and
//     Suspending stays false, so lowered code runs there as ordinary Go. A plain
//     build runs every task so; a lowered one only between [Borrow] and [Release].
//  8. Descriptions. The tag of a frame's slot lists the variables of the source that it
//     holds, as in "n=0-2,5 err=3". A variable without states is there in all. "*n" says
//     that the slot points to n, and "?n" that it has only the layout of n's type. The
//     frame's field "state" has the state, if there are several.
//
// If nothing after a function's awaits can call or panic, MoveNext runs that code itself, and the
// function is never resumed. Both then call [Engine.EndEntry] in place of rule 1. The function
// may leave even that out if it can never be a deferred call.
//
// A generator's literal that awaits only its own yield has a simpler contract, in step.go.
//
// # Leaves
//
// In the runtime's own packages, a function gets no frame if it has no defer and
// each of its awaits is a static call that it returns at once, with identical
// result types. A chain of those that ends in [Suspend], [SuspendErr] or
// [SuspendFor] costs no memory, and its caller receives what the host delivers.
// Any other shape is lowered as usual, so this is only ever an optimization.
//
// # The contract with a host
//
// A host calls [Engine.Start] once for a task and [Engine.Resume] after each
// suspension, never reentrantly, and reads [Engine.Outcome] when one of them
// reports the end. Neither recovers, so that one deferred call can guard a whole
// batch: if one is left by a panic or by Goexit, that deferred call passes
// recover's value to [Engine.Catch], and the host then calls [Engine.Continue].
// A host that may be left by Goexit after a panic calls [Engine.CatchHiddenExit] first.
package rt
