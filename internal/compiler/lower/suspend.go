package lower

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
)

// await returns an await's statement, and what follows it whether or not it suspends.
func (e *emitter) await(st *state) []ast.Stmt {
	out := []ast.Stmt{st.stmt}
	if e.stepper != nil {
		out[0] = e.storeItem(st)
	} else if e.isAwait(st.call) {
		out = e.surroundAwait(st.stmt, st.call)
	}
	if e.heapVars != nil {
		for _, v := range e.dropped[st.number] {
			out = append(out, gotext.Assign(e.Mention(v), e.zero(v.Type(), e.Mention(v))))
		}
	}
	return out
}

// surroundAwait returns s, the statement of the await c, with what the engine must be told round it.
func (fn *function) surroundAwait(s ast.Stmt, c *ast.CallExpr) []ast.Stmt {
	out := []ast.Stmt{s}
	if fn.callsValue(c) { // a literal needs that value to resume itself by
		callee := ast.NewIdent(fn.Fixed("_callee"))
		out = []ast.Stmt{gotext.AssignOp(callee, token.DEFINE, fn.CallRuntime("Calling", fn.engine(), c.Fun)), s, gotext.Do(fn.askEngine("Called"))}
		c.Fun = gotext.Paren(gotext.Star(callee))
	}
	for _, arg := range c.Args {
		if pointer := fn.pointerAsUintptr(arg); pointer != nil && fn.varOf(*pointer) != nil {
			out = append(out, gotext.Do(fn.CallRuntime("Hold", fn.engine(), fn.CallRuntime("Pointer", fn.Mention(fn.varOf(*pointer))))))
		}
	}
	return out
}

// suspendAt returns the check that follows an await.
func (e *emitter) suspendAt(st *state) []ast.Stmt {
	ifSuspending := func(body ...ast.Stmt) []ast.Stmt {
		switch {
		case e.stepper != nil:
			return []ast.Stmt{gotext.Block(body...)}
		case e.tail != nil: // gc takes a branch to a return to be unlikely, unless it is the condition of a for
			finished := &ast.UnaryExpr{Op: token.NOT, X: e.askEngine("Suspending")}
			return append([]ast.Stmt{&ast.ForStmt{Cond: finished, Body: gotext.Block(gotext.Goto(st.label))}}, body...)
		}
		return []ast.Stmt{gotext.If(e.askEngine("Suspending"), body...)}
	}
	if !e.isLong() || st.region != e.top {
		return ifSuspending(append(e.save(st, gotext.Int(st.number)), e.wayOut()...)...)
	}
	key := e.frame.keys[st.number]
	if e.saveLabels[key] == "" {
		e.saveLabels[key] = e.Fresh("_save")
		e.sharedSaves = append(e.sharedSaves, gotext.Label(e.saveLabels[key]), gotext.Block(append(e.save(st, e.stateNumber()), e.wayOut()...)...))
	}
	return ifSuspending(gotext.Assign(e.stateNumber(), gotext.Int(st.number)), gotext.Goto(e.saveLabels[key]))
}

func (e *emitter) save(st *state, number ast.Expr) []ast.Stmt {
	maker := "New"
	if e.stepper != nil {
		maker = "NewStepFrame"
	}
	create := gotext.If(e.isNil(e.framePointer()),
		gotext.Assign(e.framePointer(), gotext.Call(gotext.Instantiate(e.Runtime(maker), e.frame.typ()), e.engine())))
	if e.object == nil && e.callsAgain() {
		create.Body.List = append(create.Body.List, gotext.Assign(e.frameField(funcField), e.ownFunc()))
	}
	out := []ast.Stmt{create}
	if len(e.states) > 1 {
		out = append(out, gotext.Assign(e.frameField(stateField), number))
	}
	for _, s := range e.frame.saves[st.number] {
		if place := e.frameField(s.name); s.exact {
			out = append(out, gotext.Assign(place, e.Mention(s.v)))
		} else {
			out = append(out, gotext.Do(e.CallRuntime("Store", gotext.Address(place), e.Mention(s.v))))
		}
	}
	return out
}

func (e *emitter) isNil(pointer ast.Expr) ast.Expr {
	if e.Redeclares("nil") {
		return e.CallRuntime("IsNil", pointer)
	}
	return gotext.Binary(pointer, token.EQL, ast.NewIdent("nil"))
}

// wayOut returns what follows a save. Several states share it.
func (e *emitter) wayOut() []ast.Stmt {
	if len(e.states) > 1 {
		return []ast.Stmt{gotext.Goto(e.Fixed("_suspend"))}
	}
	return e.pushAndReturn()
}

func (e *emitter) epilogue() []ast.Stmt {
	if len(e.states) <= 1 {
		return nil
	}
	return slices.Concat(e.sharedSaves, []ast.Stmt{gotext.Label(e.Fixed("_suspend"))}, e.pushAndReturn())
}

func (e *emitter) pushAndReturn() (out []ast.Stmt) {
	if e.defers.managed {
		out = append(out, e.tellRunner("Suspend"))
	}
	return append(out, e.push(), &ast.ReturnStmt{Results: e.unusedResults()})
}

// unusedResults returns zeros for a suspending function to return. With a bare return,
// gc would keep the result variables across every call, although nobody reads them.
func (e *emitter) unusedResults() (zeros []ast.Expr) {
	if e.defers.managed { // they are in memory anyway
		return nil
	}
	for _, v := range e.results {
		if size := e.sizeOf(v.Type()); size < 0 || size > maxInRegisters {
			return nil
		}
		zeros = append(zeros, e.zero(v.Type(), ast.NewIdent(e.NameOf(v))))
	}
	return zeros
}

// maxInRegisters is the size of the largest variable that gc keeps out of memory, on a 64-bit system.
const maxInRegisters = 32

func (e *emitter) push() ast.Stmt {
	if e.stepper != nil {
		return gotext.Do(e.askEngine("Pause", e.pausedState()))
	}
	return gotext.Do(e.askEngine("Push", gotext.Address(e.frameField(linkField))))
}
