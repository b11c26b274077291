package lower

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
)

// onStack flattens a range-over-func loop that awaits. The iterator's ordinary
// frames lie between the function and the loop's body, so the loop stays as it is
// and runs on a coroutine stack, which every way out gives back:
//
//	_held := 0
//	if !_e.OnStack() { _held = 1; rt.Borrow(await) }
//	for … { … }
//	if _held != 0 { rt.Release(await) }
//
// The stack ends with the activation, so a return needs that step only if a deferred call may wait.
func (f *flattener) onStack(loop *ast.RangeStmt, name string) {
	f.stacks = append(f.stacks, Stack{Pos: f.position(loop.For), Func: f.name, RangeFunc: true,
		Reason: "this range-over-func loop awaits under its iterator's stack frames; " +
			"range over a slice, or call an iterator of strings, bytes, slices or maps in the range clause"})
	held := f.newVar("_held", types.Typ[types.Uint8])
	f.emit(f.define(held, gotext.Int(0)))
	f.borrow(loop.For, gotext.Assign(f.Mention(held), gotext.Int(1)))

	var s ast.Stmt = loop
	if name != "" {
		s = &ast.LabeledStmt{Label: ast.NewIdent(name), Stmt: loop}
	}
	f.native(s)
	done := f.Fresh("_done")
	release := func(to string) {
		f.native(gotext.If(gotext.Binary(f.Mention(held), token.EQL, gotext.Int(0)), gotext.Goto(to)))
		f.switchStacks("Release", loop.Body.Rbrace)
		f.jump(to)
	}
	release(done)
	detours := map[string]string{}
	for _, b := range f.exits(loop) {
		to := b.Label.Name
		if detours[to] == "" {
			detours[to] = f.Fresh("_leave")
			f.label(detours[to])
			release(to)
		}
		b.Label = ast.NewIdent(detours[to])
	}
	f.label(done)
}

// exits returns the gotos out of a loop that must give back its stack.
func (f *flattener) exits(loop *ast.RangeStmt) (exits []*ast.BranchStmt) {
	stays := map[string]bool{f.exit: !f.defers.awaits}
	var gotos []*ast.BranchStmt
	inspectOwn(loop, func(n ast.Node) bool {
		if l, ok := n.(*ast.LabeledStmt); ok {
			stays[l.Label.Name] = true
		} else if b, ok := n.(*ast.BranchStmt); ok && b.Tok == token.GOTO {
			gotos = append(gotos, b)
		}
		return true
	})
	for _, b := range gotos {
		if !stays[b.Label.Name] {
			exits = append(exits, b)
		}
	}
	return exits
}

// keepWhole leaves the body as it is, on a coroutine stack if it awaits.
func (f *flattener) keepWhole(body []ast.Stmt) {
	if f.keepsStack() {
		f.stacks = append(f.stacks, Stack{Pos: f.position(f.pos), Func: f.name, Reason: f.failure.reason, Defect: f.failure.defect})
		f.borrow(f.body.Lbrace)
		// A panic skips a callee's own call of Called, and the engine does not see Go recover from it.
		f.emit(&ast.DeferStmt{Call: f.askEngine("Called")})
	}
	f.emit(body...)
}

func (f *flattener) borrow(pos token.Pos, note ...ast.Stmt) {
	ready := f.Fresh("_onStack")
	f.native(gotext.If(f.askEngine("OnStack"), gotext.Goto(ready)))
	f.emit(note...)
	f.switchStacks("Borrow", pos)
	f.label(ready)
}

func (f *flattener) switchStacks(how string, pos token.Pos) {
	c := f.CallRuntime(how, f.askEngine("Token"))
	c.Lparen = pos
	f.addState(&state{callee: "rt." + how, call: c, stmt: gotext.Do(c)})
}
