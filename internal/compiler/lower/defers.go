package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
	"github.com/stackless-go/stackless/internal/compiler/rules"
	"github.com/stackless-go/stackless/internal/compiler/typename"
)

// lowerDefers turns the deferred calls that may be pending across an await into
// data, and sends every return to one exit, where rt.Defers makes them:
//
//	defer f.Close()   =>   _t := f; _pending |= 1
//	return n          =>   _r = n; goto _exit
//	recover()         =>   rt.Recover(_offer, recover())
//
// Afterwards no await can follow a defer statement.
func lowerDefers(fn ordered) (deferred, error) {
	d := deferred{function: fn.function, approach: fn.approach, usage: fn.usage, bindings: fn.bindings}
	d.lowerRecover()
	switch plan := fn.defers; {
	case plan.managed && plan.listed:
		d.pending = fn.newVar("_pending", fn.RuntimeType("DeferList"))
	case plan.managed:
		d.pending, d.sites = fn.newVar("_pending", types.Typ[types.Uint8]), make([]deferSite, len(plan.statements))
	case fn.staysWhole || !slices.ContainsFunc(fn.results, func(v *types.Var) bool { return fn.usage[v].isShared() }):
		return d, nil
	}
	d.exit = fn.Fixed("_exit")
	replaceStmts(fn.body, func(s ast.Stmt) []ast.Stmt {
		switch s := s.(type) {
		case *ast.ReturnStmt:
			return d.leave(s)
		case *ast.DeferStmt:
			return d.postpone(s)
		}
		return []ast.Stmt{s}
	})
	return d, nil
}

// A deferred is a function after lowerDefers.
type deferred struct {
	*function
	approach
	ending
	usage    map[*types.Var]usage
	bindings map[ast.Stmt]bool
}

// An ending is how the function returns, and makes its deferred calls.
type ending struct {
	exit    string      // the label that all returns go to, if any
	pending *types.Var  // the bits or the list, if the plan is managed
	sites   []deferSite // one for each bit
	offer   *types.Var  // the panic that recover may stop, if it is called

	defersRecover bool // the plan is managed, and has a "defer recover()"
}

// A deferSite is a defer statement that runs at most once.
type deferSite struct {
	setBit ast.Stmt       // what it has become
	call   *ast.BlockStmt // what runs at the function's end
}

// deferredCalls returns the code that has been set aside for the function's end.
func (e ending) deferredCalls() (list []ast.Stmt) {
	for _, site := range e.sites {
		list = append(list, site.call)
	}
	return list
}

// bitSetters returns the statements that make a call pending.
func (e ending) bitSetters() (list []ast.Stmt) {
	for _, site := range e.sites {
		list = append(list, site.setBit)
	}
	return list
}

// lowerRecover lets recover see a panic that rt.Defers holds as data.
func (fn *deferred) lowerRecover() {
	ast.PreorderStack(fn.body, nil, func(n ast.Node, path []ast.Node) bool {
		c, ok := n.(*ast.CallExpr)
		if _, literal := n.(*ast.FuncLit); literal || !ok || !slices.Contains(fn.recovers, c) {
			return !literal
		}
		switch path[len(path)-1].(type) {
		case *ast.DeferStmt, *ast.GoStmt:
			return false
		}
		for i, outer := range path[:len(path)-1] {
			if loop, ok := outer.(*ast.RangeStmt); ok && path[i+1] != loop.X && is[*types.Signature](fn.typeOf(loop.X)) {
				return false // the iterator calls that body and assigns the targets, in no deferred function
			}
		}
		native := *c
		c.Fun, c.Args = fn.Runtime("Recover"), []ast.Expr{fn.offered(), &native}
		return false
	})
	if !fn.keepsStack() { // postpone does the rest
		return
	}
	replaceStmts(fn.body, func(s ast.Stmt) []ast.Stmt {
		if d, ok := s.(*ast.DeferStmt); ok && fn.builtin(d.Call) == "recover" {
			return []ast.Stmt{s, &ast.DeferStmt{Call: fn.CallRuntime("DeferredRecoverOnStack", fn.offered())}}
		}
		return []ast.Stmt{s}
	})
}

func (fn *deferred) offered() ast.Expr {
	if fn.offer == nil {
		fn.offer = fn.newVar("_offer", types.NewPointer(fn.RuntimeType("Unwind")))
	}
	return fn.Mention(fn.offer)
}

func (fn *deferred) leave(s *ast.ReturnStmt) []ast.Stmt {
	exit := gotext.Goto(fn.exit)
	if exit.TokPos = s.Return; len(s.Results) == 0 {
		return []ast.Stmt{exit}
	}
	return []ast.Stmt{fn.setResults(fn.results, s), exit}
}

// setResults returns the assignment that a return statement makes.
func (u *unit) setResults(results []*types.Var, s *ast.ReturnStmt) ast.Stmt {
	set := &ast.AssignStmt{TokPos: s.Return, Tok: token.ASSIGN, Rhs: s.Results}
	for _, v := range results {
		set.Lhs = append(set.Lhs, u.Mention(v))
	}
	return set
}

// postpone evaluates a deferred call's operands, and records the call.
func (fn *deferred) postpone(s *ast.DeferStmt) []ast.Stmt {
	operands := fixOperands(fn.function, fn.defers, s.Call)
	var run *ast.BlockStmt
	switch {
	case fn.builtin(s.Call) == "recover":
		fn.defersRecover = true
		run = gotext.Block(gotext.Do(fn.askEngine("DeferredRecover", fn.offered())))
	case fn.isAwait(s.Call):
		results := rules.Signature(fn.typeOf(s.Call.Fun)).Results()
		run = gotext.Block(gotext.Do(fn.askEngine("EnterDeferred")))
		run.List = append(run.List, fn.surroundAwait(gotext.Do(s.Call), s.Call)...)
		if slots := fn.resultSlots(results, typename.Inside); slices.ContainsFunc(slots, func(s *slot) bool { return hasPointers(s.t) }) {
			run.List = append(run.List, gotext.Do(gotext.Call(gotext.Instantiate(fn.Runtime("DropResults"), structOf(slots)), fn.engine())))
		}
	default:
		run = gotext.Block(s, gotext.Do(fn.askEngine("Rethrow")))
	}
	if fn.defers.listed {
		closure := &ast.FuncLit{Type: gotext.Func([]*ast.Field{fn.engineParam()}, nil), Body: run}
		add := gotext.Assign(fn.Mention(fn.pending), gotext.CallMethod(fn.Mention(fn.pending), "With", closure))
		return []ast.Stmt{gotext.Block(append(operands, gotext.At(s.Defer, add))...)}
	}
	i := slices.Index(fn.defers.statements, s)
	fn.sites[i] = deferSite{setBit: gotext.AssignOp(fn.Mention(fn.pending), token.OR_ASSIGN, gotext.Int(1<<i)), call: run}
	return append(operands, gotext.At(s.Defer, fn.sites[i].setBit))
}
