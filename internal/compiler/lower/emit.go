package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
)

// emit adds the frame, and the code that suspends and resumes:
//
//	if _e.Entered() { if _e.Resuming() { _f = (*_frame)(_e.Frame()); n = _f.n; goto _state0 } }
//	…
//	async.Yield(await)
//	if _e.Suspending() { if _f == nil { _f = rt.New[_frame](_e) }; _f.n = n; _e.Push(&_f.Link); return }
//	_state0:
//
// A [stepper] and a function with a [tail] are resumed in simpler ways, and a [peeler] moves the labels out of loops.
func emit(fn live) (out emitted, err error) {
	asStepper := fn.asStepper()
	if asStepper != nil {
		fn.saved = asStepper.withoutYield(fn.saved)
	}
	e := emitter{live: fn, stepper: asStepper, saveLabels: map[savesKey]string{}}
	if asStepper == nil {
		e.tail = fn.findTail()
	}
	if e.callsAgain() && !fn.Unoptimized {
		e.peeler = newPeeler(&fn)
	}
	if len(fn.states) > 0 {
		e.frame = newFrame(&fn, e.callsAgain())
		if out.added, err = e.declareFrame(); err != nil {
			return out, err
		}
	}
	if fn.heapVars != nil {
		fn.body.List = slices.Insert(fn.body.List, 0, ast.Stmt(gotext.Assign(fn.Mention(fn.heapVars), fn.CallRuntime("Fresh", fn.Mention(fn.heapVars)))))
	}
	if asStepper != nil && asStepper.leaf {
		e.endStepsAtReturns()
	}
	body := e.region(fn.top)
	fn.body.List = slices.Concat(e.prologue(), body, e.epilogue())
	e.resolvePlaces()
	out.source, out.description, out.stacks, out.oftenCopied = fn.source, e.describe(), fn.stacks, fn.oftenCopiedTypes()
	return out, nil
}

// An emitted is a function after emit. It holds no table of the passes.
type emitted struct {
	source      *source
	added       []ast.Decl // the frame's type and methods
	description Func       // but for the code
	stacks      []Stack
	oftenCopied []types.Type // see oftenCopiedTypes
}

type emitter struct {
	live
	frame   *frame   // nil if there is no state
	stepper *stepper // nil unless it is one
	tail    *tail    // nil unless it has one
	peeler  *peeler  // nil if loops stay as they are

	// In a long function, the states that save alike share that code.
	sharedSaves []ast.Stmt
	saveLabels  map[savesKey]string
}

// callsAgain reports whether MoveNext resumes the function by calling it.
func (e *emitter) callsAgain() bool { return len(e.states) > 0 && e.stepper == nil && e.tail == nil }

// The variables that emit declares.

func (fn *function) framePointer() *ast.Ident { return ast.NewIdent(fn.Fixed("_f")) }
func (e *emitter) ownFunc() *ast.Ident        { return ast.NewIdent(e.Fixed("_fn")) }       // of a literal
func (e *emitter) deferRunner() *ast.Ident    { return ast.NewIdent(e.Fixed("_d")) }        // the rt.Defers
func (e *emitter) resumingFlag() *ast.Ident   { return ast.NewIdent(e.Fixed("_resuming")) } // leads into a region
func (e *emitter) stateNumber() *ast.Ident    { return ast.NewIdent(e.Fixed("_at")) }       // for code that states share

func (e *emitter) tellRunner(method string) ast.Stmt {
	return gotext.Do(gotext.CallMethod(e.deferRunner(), method))
}

func (e *emitter) prologue() []ast.Stmt {
	accessor := "Engine"
	if e.suspension.trusted[e.object] || e.stepper != nil {
		accessor = "Checked"
	}
	engine := e.engine()
	engine.NamePos = e.typ.Pos()
	out := []ast.Stmt{gotext.AssignOp(engine, token.DEFINE, gotext.CallMethod(e.CallRuntime("Token", e.Mention(e.token())), accessor))}
	resumesLiteral := e.object == nil && e.callsAgain()
	if e.frame != nil {
		out = append(out, gotext.Var(e.framePointer(), gotext.Star(e.frame.typ())))
	}
	if resumesLiteral {
		out = append(out, gotext.Var(e.ownFunc(), e.Runtime("Func")))
	}
	if slices.ContainsFunc(e.states, func(st *state) bool { return st.region != e.top }) {
		out = append(out, gotext.AssignOp(e.resumingFlag(), token.DEFINE, gotext.Int(0)))
	}
	if e.sharedSaves != nil {
		out = append(out, gotext.Var(e.stateNumber(), e.Predeclared(e.frame.stateType().Name())))
	}
	out = append(out, e.declareVariables(e.top)...)
	if e.defers.managed {
		out = append(out, e.runDefers()...)
	}
	if e.stepper != nil {
		return append(out, e.onStep()...)
	}
	if out = append(out, e.onSpecialEntry()...); resumesLiteral {
		out = append(out, gotext.Assign(e.ownFunc(), e.askEngine("Callee")))
	}
	return out
}

// onSpecialEntry returns the code for a resumption, and for being a deferred call.
func (e *emitter) onSpecialEntry() []ast.Stmt {
	var body []ast.Stmt
	resume := gotext.Do(e.askEngine("EndEntry"))
	switch {
	case e.offer != nil:
		body = append(body, gotext.Assign(e.Mention(e.offer), e.askEngine("Offered")))
	case e.tail != nil && e.suspension.trusted[e.object] && !e.suspension.deferred[e.object]:
		return nil
	case e.tail != nil: // one store costs less than a test
		return []ast.Stmt{resume}
	}
	if e.callsAgain() {
		find := gotext.Assign(e.framePointer(), gotext.Call(gotext.Paren(gotext.Star(e.frame.typ())), e.askEngine("Frame")))
		resume = gotext.If(e.askEngine("Resuming"), append([]ast.Stmt{find}, e.dispatch(e.top)...)...)
	}
	test := gotext.If(e.askEngine("Entered"), append(body, resume)...)
	test.If = e.typ.Pos() // and not the line of a deferred call, whose code comes before
	return []ast.Stmt{test}
}

// declareVariables declares a region's hoisted variables, but for those that live elsewhere.
func (e *emitter) declareVariables(r *region) (out []ast.Stmt) {
	var fields []*ast.Field
	for _, d := range e.declarations[r] {
		if field := e.fields[d.v]; field != nil {
			fields = append(fields, gotext.Field(field.Name(), d.typ))
		} else if e.mergedInto[d.v] == nil {
			out = append(out, e.declarationOf(d))
		}
	}
	if fields != nil {
		out = append(out, gotext.Var(e.def(e.heapVars), gotext.Star(gotext.Struct(fields...))))
	}
	return append(out, e.witnesses[r]...)
}

// resolvePlaces makes each mention of a merged or spilled variable refer to where it lives.
func (e *emitter) resolvePlaces() {
	if len(e.mergedInto)+len(e.fields) == 0 {
		return
	}
	astutil.Apply(e.body, func(c *astutil.Cursor) bool {
		id, _ := c.Node().(*ast.Ident)
		switch v := asVar(e.info.Uses[id]); {
		case e.mergedInto[v] != nil:
			into := e.Mention(e.mergedInto[v])
			into.NamePos = id.NamePos
			c.Replace(e.inPlaceOf(id, into))
		case e.fields[v] != nil:
			heapVars := e.Mention(e.heapVars)
			heapVars.NamePos = id.NamePos
			c.Replace(e.inPlaceOf(id, &ast.SelectorExpr{X: heapVars, Sel: e.Mention(e.fields[v])}))
		}
		return true
	}, nil)
}

func closure(body ...ast.Stmt) ast.Expr {
	return &ast.FuncLit{Type: gotext.Func(nil, nil), Body: gotext.Block(body...)}
}

// runDefers returns the two native defers that stand for all the function's own.
func (e *emitter) runDefers() []ast.Stmt {
	exit := e.states[len(e.states)-1]
	interrupted := gotext.If(gotext.CallMethod(e.deferRunner(), "Interrupted", e.engine()), append(e.save(exit, gotext.Int(exit.number)), e.push())...)
	if results := e.unboxResults(e.boxes); results != nil {
		interrupted.Else = gotext.Block(results...)
	}
	out := []ast.Stmt{gotext.Var(e.deferRunner(), e.Runtime("Defers")), &ast.DeferStmt{Call: gotext.Call(closure(interrupted))}}
	if e.defersRecover {
		out = append(out, e.recoverNatively())
	}
	return append(out, &ast.DeferStmt{Call: gotext.CallMethod(e.deferRunner(), "Run", e.engine(), closure(e.nextDeferred()))})
}

// recoverNatively returns the code that lets "defer recover()" stop Go's own panic: see rt.NativeOffer.
//
// It is a loop so that gc does not open-code the defers. After a recovery, those run from code that
// gc may attribute to an inlined call, and recover then takes itself to be one frame too deep.
func (e *emitter) recoverNatively() ast.Stmt {
	return &ast.ForStmt{Cond: e.askEngine("CalledOnStack"), Body: gotext.Block(
		gotext.Assign(e.Mention(e.offer), e.CallRuntime("NativeOffer")),
		&ast.DeferStmt{Call: e.CallRuntime("UnblockRecover", e.Mention(e.offer))},
		&ast.DeferStmt{Call: gotext.Call(ast.NewIdent("recover"))}, // the body uses it, so rename has freed the name
		&ast.DeferStmt{Call: e.CallRuntime("BlockRecover", e.Mention(e.offer))},
		&ast.BranchStmt{Tok: token.BREAK})}
}

// nextDeferred returns the code that makes the latest pending call.
func (e *emitter) nextDeferred() ast.Stmt {
	if e.defers.listed {
		return gotext.Do(gotext.CallMethod(e.Mention(e.pending), "Next", e.engine(), gotext.Address(e.deferRunner())))
	}
	clauses := gotext.Block()
	for i, site := range slices.Backward(e.sites) {
		bit := gotext.Int(1 << i)
		clauses.List = append(clauses.List, &ast.CaseClause{
			List: []ast.Expr{gotext.Binary(gotext.Binary(e.Mention(e.pending), token.AND, bit), token.NEQ, gotext.Int(0))},
			Body: append([]ast.Stmt{gotext.AssignOp(e.Mention(e.pending), token.AND_NOT_ASSIGN, bit)}, site.call.List...),
		})
	}
	clauses.List = append(clauses.List, &ast.CaseClause{Body: []ast.Stmt{e.tellRunner("Done")}})
	return &ast.SwitchStmt{Body: clauses}
}

// region returns a region's statements with its awaits expanded. The stretches
// between labels become blocks, so that no goto jumps over a declaration.
func (e *emitter) region(r *region) (out []ast.Stmt) {
	var stretch []ast.Stmt
	flush := func(then ...ast.Stmt) {
		if !e.staysWhole && slices.ContainsFunc(stretch, declaresVariables) {
			stretch = []ast.Stmt{gotext.Block(stretch...)}
		}
		out, stretch = append(append(out, stretch...), then...), nil
	}
	for _, s := range r.block.List[r.head:] {
		_, labeled := isLabel(s)
		switch st, inner := e.stateOf[s], e.regions[s]; {
		case st != nil:
			stretch = append(stretch, e.await(st)...)
			flush(append(e.suspendAt(st), gotext.Label(st.label))...)
		case inner != nil:
			flush(e.innerRegion(inner)...)
		case labeled:
			flush(s)
		default:
			stretch = append(stretch, s)
		}
	}
	if r == e.top && e.defers.managed { // it ends in the one return
		stretch = slices.Insert(stretch, max(0, len(stretch)-1), e.tellRunner("Return"))
	}
	if flush(); e.peeler != nil {
		return e.peeler.peelLoops(out)
	}
	return out
}

func declaresVariables(s ast.Stmt) bool { return len(declaredNames(s)) > 0 }

func (e *emitter) innerRegion(r *region) (out []ast.Stmt) {
	var onward []ast.Stmt
	if dispatch := e.dispatch(r); dispatch != nil {
		out = []ast.Stmt{gotext.Label(r.label)}
		onward = []ast.Stmt{gotext.If(gotext.Binary(e.resumingFlag(), token.NEQ, gotext.Int(0)), dispatch...)}
	}
	r.block.List = slices.Concat(r.block.List[:r.head], e.declareVariables(r), onward, e.region(r))
	return append(out, r.block)
}
