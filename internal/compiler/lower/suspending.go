package lower

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/stackless-go/stackless/internal/compiler/rules"
	"github.com/stackless-go/stackless/internal/library"
)

// suspension says which of a package's async functions can suspend.
type suspension struct {
	never   map[*types.Func]bool // calling these is no await
	lowered map[token.Pos]bool   // the functions that need rewriting, by position
	trusted map[*types.Func]bool // only callers that have checked the token can reach these

	deferred   map[*types.Func]bool // a defer statement of a lowered function names these
	generators map[token.Pos]bool   // see findGeneratorLiterals
}

// findSuspension finds the functions to lower. A function that never suspends is
// left alone, and calling it is no await:
//
//	func id(await async.Await, n int) int { return n }
//	func f(await async.Await) { async.Yield(await); id(await, 1) }   // one await
//
// A function that calls recover counts as suspending, since it must learn how it
// was entered, and so must each function that could be entered just before it.
func findSuspension(pkg *checked, functions []*source) suspension {
	f := pkg.facts(pkg.info)
	s := suspension{never: f.findNeverSuspending(functions), lowered: map[token.Pos]bool{}, trusted: map[*types.Func]bool{}}
	s.deferred, s.generators = map[*types.Func]bool{}, f.findGeneratorLiterals(pkg.syntax)
	otherMentions := map[*types.Func]int{} // than as what a lowered function awaits
	for _, object := range pkg.info.Uses {
		if callee, ok := object.(*types.Func); ok {
			otherMentions[callee.Origin()]++
		}
	}
	for _, fn := range functions {
		found := f.findCalls(fn.body, s.never)
		if len(found.awaits)+len(found.recovers) == 0 || library.Contains(pkg.Path) && f.isLeaf(fn, found) {
			continue
		}
		s.lowered[fn.pos] = true
		for c := range found.awaits {
			otherMentions[f.staticCallee(c)]--
		}
		inspectStmts(fn.body, func(n ast.Node) {
			if d, ok := n.(*ast.DeferStmt); ok {
				s.deferred[f.staticCallee(d.Call)] = true
			}
		})
	}
	for _, fn := range functions { // a method can be reached through an interface
		if fn.object != nil && otherMentions[fn.object] == 0 && !fn.object.Exported() && fn.sig.Recv() == nil {
			s.trusted[fn.object] = true
		}
	}
	return s
}

func (f facts) findNeverSuspending(functions []*source) map[*types.Func]bool {
	never := map[*types.Func]bool{}
	for _, fn := range functions {
		if fn.object != nil {
			never[fn.object] = true
		}
	}
	callers := map[*types.Func][]*types.Func{}
	var suspending []*types.Func
	for _, fn := range functions {
		if fn.object == nil {
			continue
		}
		found := f.findCalls(fn.body, nil)
		suspends := len(found.recovers) > 0
		for c := range found.awaits {
			callee := f.staticCallee(c)
			callers[callee], suspends = append(callers[callee], fn.object), suspends || !never[callee]
		}
		if suspends {
			suspending = append(suspending, fn.object)
		}
	}
	for i := 0; i < len(suspending); i++ {
		if fn := suspending[i]; never[fn] {
			delete(never, fn)
			suspending = append(suspending, callers[fn]...)
		}
	}
	return never
}

// calls holds the calls of one function that lowering acts on.
type calls struct {
	awaits   map[*ast.CallExpr]string // those that can suspend, and their callees as written
	recovers []*ast.CallExpr
}

func (f facts) findCalls(body *ast.BlockStmt, never map[*types.Func]bool) calls {
	found := calls{awaits: map[*ast.CallExpr]string{}}
	inspectOwn(body, func(n ast.Node) bool {
		c, ok := n.(*ast.CallExpr)
		switch {
		case !ok:
		case f.isInert(c):
			return false
		case f.builtin(c) == "recover":
			found.recovers = append(found.recovers, c)
		case f.callsAsync(c) && !never[f.staticCallee(c)] && !neverSuspends(f.staticCallee(c)):
			found.awaits[c] = types.ExprString(c.Fun)
		}
		return true
	})
	return found
}

// callsAsync also knows the calls of generated literals, which rules.Callee does not take for values.
func (f facts) callsAsync(c *ast.CallExpr) bool {
	if lit, ok := c.Fun.(*ast.FuncLit); ok {
		return rules.IsAsync(rules.Signature(f.typeOf(lit)))
	}
	return rules.IsAsync(rules.Callee(f.info, c))
}

func (found calls) isAwait(e ast.Expr) bool {
	c, _ := e.(*ast.CallExpr)
	_, ok := found.awaits[c]
	return ok
}

// neverSuspends knows the functions of other packages that promise so.
func neverSuspends(callee *types.Func) bool {
	return callee != nil && callee.Signature().Recv() == nil && library.InModule(callee.Pkg().Path()) == "async" &&
		(callee.Name() == "Go" || callee.Name() == "Spawn")
}

// isLeaf reports whether a function of the runtime has nothing left to do after any
// await, so that it needs no frame. The frames of other code show in async stack
// traces, and are always kept.
func (f facts) isLeaf(fn *source, found calls) bool {
	if len(found.recovers) > 0 {
		return false
	}
	tails, obstacles := 0, 0
	tail := func(e ast.Expr) {
		c, _ := e.(*ast.CallExpr)
		if _, awaits := found.awaits[c]; awaits && !f.callsValue(c) && types.Identical(rules.Callee(f.info, c).Results(), fn.sig.Results()) {
			tails++
		}
	}
	var last func(list []ast.Stmt)
	last = func(list []ast.Stmt) {
		if len(list) == 0 {
			return
		}
		switch s := list[len(list)-1].(type) {
		case *ast.ExprStmt:
			tail(s.X)
		case *ast.BlockStmt:
			last(s.List)
		case *ast.IfStmt:
			last(s.Body.List)
			last([]ast.Stmt{s.Else})
		}
	}
	last(fn.body.List)
	inspectOwn(fn.body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.DeferStmt:
			obstacles++
		case *ast.RangeStmt:
			if is[*types.Signature](f.typeOf(n.X)) {
				obstacles++
			}
		case *ast.BlockStmt:
			if k := len(n.List) - 1; k > 0 && fn.sig.Results().Len() == 0 {
				if _, returns := n.List[k].(*ast.ReturnStmt); returns {
					last(n.List[:k])
				}
			}
		case *ast.ReturnStmt:
			if len(n.Results) == 1 {
				tail(n.Results[0])
			}
		}
		return true
	})
	return obstacles == 0 && tails == len(found.awaits)
}
