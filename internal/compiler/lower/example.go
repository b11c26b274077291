package lower

// This file follows one function through all the passes. A test checks that each
// listing is what the pass gives, and "go test -update" rewrites them.
//
// # check
//
// The function is valid Go, and obeys the token rules.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) int {
//		mu.Lock()
//		defer mu.Unlock()
//		n := 0
//		for _, key := range keys {
//			add(&n, weight(key)*fetch(await, key))
//		}
//		return n
//	}
//
// # mark
//
// The call of fetch can suspend. The pass also finds that the address of n is taken,
// and that the deferred call is pending across an await.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) int {
//		mu.Lock()
//		defer mu.Unlock()
//		n := 0
//		for _, key := range keys {
//			add(&n, weight(key)*fetch(await, key) /* await */)
//		}
//		return n
//	}
//
// # desugar
//
// A range loop cannot be left and taken up again, so its state moves into variables.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) (_r0 int) {
//		mu.Lock()
//		defer mu.Unlock()
//		n := 0
//		_i := 0
//		for ; _i < len(keys); _i++ {
//			key := keys[_i]
//			{
//				add(&n, weight(key)*fetch(await, key))
//			}
//		}
//		return n
//	}
//
// # order
//
// The await gets a statement of its own. Go calls weight first, so that call moves
// too. Taking an address has no effect, and stays.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) (_r0 int) {
//		mu.Lock()
//		defer mu.Unlock()
//		n := 0
//		_i := 0
//		for ; _i < len(keys); _i++ {
//			key := keys[_i]
//			{
//				_t := weight(key)
//				_t1 := fetch(await, key)
//				add(&n, _t*_t1)
//			}
//		}
//		return n
//	}
//
// # defers
//
// Suspending returns from the function, which must not run the deferred call. So the
// call becomes a bit and a copy of its receiver, and the return becomes a goto.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) (_r0 int) {
//		// At the exit, if _pending&1 != 0:
//		_ = func() {
//			defer _t2.Unlock()
//			_e.Rethrow()
//		}
//		mu.Lock()
//		_t2 := mu
//		_pending |= 1
//		n := 0
//		_i := 0
//		for ; _i < len(keys); _i++ {
//			key := keys[_i]
//			{
//				_t := weight(key)
//				_t1 := fetch(await, key)
//				add(&n, _t*_t1)
//			}
//		}
//		_r0 = n
//		goto _exit
//	}
//
// # flatten
//
// A goto cannot enter a block, so the loop round the await becomes labels and gotos.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) (_r0 int) {
//		// At the exit, if _pending&1 != 0:
//		_ = func() {
//			defer _t2.Unlock()
//			_e.Rethrow()
//		}
//		mu.Lock()
//		_t2 := mu
//		_pending |= 1
//		n := 0
//		_i := 0
//	_loop:
//		if !(_i < len(keys)) {
//			goto _done
//		}
//		key := keys[_i]
//		_t := weight(key)
//		_t1 := fetch(await, key)
//		add(&n, _t*_t1)
//		_i++
//		goto _loop
//	_done:
//		_r0 = n
//	_exit:
//		return
//	}
//
// # box
//
// A goto cannot jump over a declaration, so variables are declared first. Each
// resumption has new copies of them. A pointer to n would then point to an old copy,
// so n moves to the heap. The variable key is not needed across a label, and stays.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) (_r0 int) {
//		var _i int
//		var _t int
//		var _t1 int
//		var _pending uint8
//		var _t2 *sync.Mutex
//		var n *int
//		// At the exit, if _pending&1 != 0:
//		_ = func() {
//			defer _t2.Unlock()
//			_e.Rethrow()
//		}
//		mu.Lock()
//		_t2 = mu
//		_pending |= 1
//		n = _rt.Fresh(n)
//		(*n) = 0
//		_i = 0
//	_loop:
//		if !(_i < len(keys)) {
//			goto _done
//		}
//		key := keys[_i]
//		_t = weight(key)
//		_t1 = fetch(await, key)
//		add(&(*n), _t*_t1)
//		_i++
//		goto _loop
//	_done:
//		_r0 = (*n)
//	_exit:
//		return
//	}
//
// # liveness
//
// The await saves what will be read after it, by the loop or by the deferred call.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) (_r0 int) {
//		var _i int
//		var _t int
//		var _t1 int
//		var _pending uint8
//		var _t2 *sync.Mutex
//		var n *int
//		// At the exit, if _pending&1 != 0:
//		_ = func() {
//			defer _t2.Unlock()
//			_e.Rethrow()
//		}
//		mu.Lock()
//		_t2 = mu
//		_pending |= 1
//		n = _rt.Fresh(n)
//		(*n) = 0
//		_i = 0
//	_loop:
//		if !(_i < len(keys)) {
//			goto _done
//		}
//		key := keys[_i]
//		_t = weight(key)
//		_t1 = fetch(await, key) /* saves keys _i _t _pending _t2 n */
//		add(&(*n), _t*_t1)
//		_i++
//		goto _loop
//	_done:
//		_r0 = (*n)
//	_exit:
//		return
//	}
//
// # emit
//
// The function saves those variables in a frame if the await suspends. The frame's
// MoveNext calls it again, and it then restores them and jumps to the await's label.
// That label is in a copy of the rest of the iteration, so that the loop has one entry.
// State 1 is for a deferred call that is interrupted.
//
//	func sum(await async.Await, mu *sync.Mutex, keys []string) (_r0 int) {
//		_e := _rt.Token(await).Checked()
//		var _f *_frame_sum
//		var _i int
//		var _t int
//		var _t1 int
//		var _pending uint8
//		var _t2 *sync.Mutex
//		var n *int
//		var _d _rt.Defers
//		defer func() {
//			if _d.Interrupted(_e) {
//				if _f == nil {
//					_f = _rt.New[_frame_sum](_e)
//				}
//				_f.state = 1
//				_f._pending = _pending
//				_f._t2 = _t2
//				_e.Push(&_f.Link)
//			}
//		}()
//		defer _d.Run(_e, func() {
//			switch {
//			case _pending&1 != 0:
//				_pending &^= 1
//				defer _t2.Unlock()
//				_e.Rethrow()
//			default:
//				_d.Done()
//			}
//		})
//		if _e.Entered() {
//			if _e.Resuming() {
//				_f = (*_frame_sum)(_e.Frame())
//				switch _f.state {
//				case 0:
//					keys = _f.keys
//					_f.keys = nil
//					_i = _f._i
//					_t = _f._t
//					_pending = _f._pending
//					_t2 = _f._t2
//					_f._t2 = nil
//					n = _f.n
//					_f.n = nil
//					if _d.Thrown(_e) {
//						goto _exit
//					}
//					_got := (*struct{ r0 int })(_e.Results())
//					_t1 = _got.r0
//					goto _state0
//				default:
//					_pending = _f._pending
//					_t2 = _f._t2
//					_f._t2 = nil
//					_d.Thrown(_e)
//					goto _exit
//				}
//			}
//		}
//		mu.Lock()
//		_t2 = mu
//		_pending |= 1
//		n = _rt.Fresh(n)
//		(*n) = 0
//		_i = 0
//		goto _enter
//	_state0:
//		add(&(*n), _t*_t1)
//		_i++
//	_enter:
//		if !(_i < len(keys)) {
//			goto _done
//		}
//		goto _body
//	_loop:
//		if !(_i < len(keys)) {
//			goto _done
//		}
//	_body:
//		{
//			key := keys[_i]
//			_t = weight(key)
//			_t1 = fetch(await, key)
//		}
//		if _e.Suspending() {
//			if _f == nil {
//				_f = _rt.New[_frame_sum](_e)
//			}
//			_f.state = 0
//			_f.keys = keys
//			_f._i = _i
//			_f._t = _t
//			_f._pending = _pending
//			_f._t2 = _t2
//			_f.n = n
//			goto _suspend
//		}
//		add(&(*n), _t*_t1)
//		_i++
//		goto _loop
//	_done:
//		_r0 = (*n)
//	_exit:
//		_d.Return()
//		return
//	_suspend:
//		_d.Suspend()
//		_e.Push(&_f.Link)
//		return
//	}
//
//	type _frame_sum struct {
//		_rt.Link
//		keys     []string "keys=0"
//		_i       int
//		_t       int
//		_t2      *sync.Mutex
//		n        *int "*n=0"
//		state    uint8
//		_pending uint8
//	}
//
//	func (_f *_frame_sum) MoveNext(_e *_rt.Engine) {
//		var _a1 *sync.Mutex
//		var _a2 []string
//		_r0 := sum(async.Await(_e.Token()), _a1, _a2)
//		if !_e.Suspending() {
//			_rt.Return(_e, &_f.Link, struct{ r0 int }{_r0})
//		}
//	}
//
//	//go:norace
//	func (_f *_frame_sum) Site() _rt.Site {
//		return _rt.Site{Func: "main.sum", File: "main.go", Line: [...]int{12, 15}[_f.state], Defers: true}
//	}
