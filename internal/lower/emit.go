package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
)

// emit adds the frame, and the code that suspends and resumes:
//
//	if _e.Entered() { _f = (*_frame)(_e.Resumed()); n = _f.n; goto _state0 }
//	…
//	async.Yield(await)
//	if _e.Suspending() { if _f == nil { _f = rt.New[_frame](_e) }; _f.n = n; _e.Push(_f, &_f.Link); return }
//	_state0:
func (fn *function) emit() {
	e := emitter{function: fn, got: fn.fresh("_got")}
	if len(fn.states) > 0 {
		fn.frame = fn.newFrame()
		for _, st := range fn.states {
			e.slots = append(e.slots, fn.frame.place(st))
		}
		fn.frame.write()
		if fn.object == nil {
			e.callee = fn.fresh("_fn")
		}
		if len(fn.states) > 1 {
			e.suspend = fn.fresh("_suspend")
		}
		if slices.ContainsFunc(fn.states, func(st *state) bool { return st.region != fn.top }) {
			e.resuming = fn.fresh("_resuming")
		}
	}
	fn.body.List = slices.Concat(e.prologue(), e.region(fn.top), e.epilogue())
}

type emitter struct {
	*function
	slots    [][]*slot // by state
	got      string    // the name of the pointer to an await's results
	callee   string    // the name of a literal's own func value
	suspend  string    // the label of the shared way out, if any
	resuming string    // the name of the flag that leads into a region
}

func (e *emitter) isNil(name string) string {
	if e.redeclares("nil") {
		return e.rt("IsNil") + "(" + name + ")"
	}
	return name + " == nil"
}

func declarations(r *region) (out []ast.Stmt) {
	for _, v := range r.vars {
		out = append(out, verbatimStmt("var %s %s", v.name, v.declaration))
	}
	return out
}

func (e *emitter) prologue() []ast.Stmt {
	start := verbatim("%s := %s(%s).Engine()", e.engine, e.rt("Token"), e.token.name)
	start.NamePos = e.typ.Pos()
	out := []ast.Stmt{&ast.ExprStmt{X: start}}
	if e.frame != nil {
		out = append(out, verbatimStmt("var %s *%s", e.frame.self, e.frame.typ))
	}
	if e.callee != "" {
		out = append(out, verbatimStmt("var %s %s", e.callee, e.rt("Func")))
	}
	if e.resuming != "" {
		out = append(out, verbatimStmt("%s := 0", e.resuming))
	}
	out = append(out, declarations(e.top)...)
	if e.defers.managed {
		out = append(out, e.runDefers()...)
	}

	entered := ifThen(verbatim("%s.Entered()", e.engine))
	if e.offer != nil {
		entered.Body.List = append(entered.Body.List, verbatimStmt("%s = %s.Offered()", e.offer.name, e.engine))
	}
	if len(e.states) == 0 {
		entered.Body.List = append(entered.Body.List, verbatimStmt("%s.Resumed()", e.engine))
	} else {
		resumed := ifThen(verbatim("!(%s)", e.isNil(e.frame.self)), e.dispatch(e.top)...)
		resumed.Init = verbatimStmt("%s = (*%s)(%s.Resumed())", e.frame.self, e.frame.typ, e.engine)
		if !e.redeclares("nil") {
			resumed.Cond = verbatim("%s != nil", e.frame.self)
		}
		entered.Body.List = append(entered.Body.List, resumed)
	}
	if out = append(out, entered); e.callee != "" {
		out = append(out, verbatimStmt("%s = %s.Callee()", e.callee, e.engine))
	}
	return out
}

func (e *emitter) epilogue() []ast.Stmt {
	if e.suspend == "" {
		return nil
	}
	return append([]ast.Stmt{label(e.suspend)}, e.leave()...)
}

func (e *emitter) leave() (out []ast.Stmt) {
	if e.defers.managed {
		out = append(out, verbatimStmt("%s.Suspend()", e.defers.runner))
	}
	return append(out, e.push(), &ast.ReturnStmt{})
}

func (e *emitter) push() ast.Stmt {
	return verbatimStmt("%s.Push(%s, &%[2]s.Link)", e.engine, e.frame.self)
}

// runDefers returns the two native defers that stand for all the function's own.
func (e *emitter) runDefers() []ast.Stmt {
	plan := &e.defers
	interrupted := ifThen(verbatim("%s.Interrupted()", plan.runner), append(e.save(e.states[len(e.states)-1]), e.push())...)
	if results := e.unboxResults(); results != nil {
		interrupted.Else = block(results...)
	}
	next := verbatimStmt("%s.Next(%s, &%s)", plan.pending.name, e.engine, plan.runner)
	if !plan.listed {
		clauses := block()
		for i, site := range slices.Backward(plan.sites) {
			clauses.List = append(clauses.List, &ast.CaseClause{
				List: []ast.Expr{verbatim("%s&%d != 0", plan.pending.name, 1<<i)},
				Body: append([]ast.Stmt{verbatimStmt("%s &^= %d", plan.pending.name, 1<<i)}, site.call.List...),
			})
		}
		clauses.List = append(clauses.List, &ast.CaseClause{Body: []ast.Stmt{verbatimStmt("%s.Done()", plan.runner)}})
		next = &ast.SwitchStmt{Body: clauses}
	}
	closure := func(body ast.Stmt) ast.Expr {
		return &ast.FuncLit{Type: &ast.FuncType{Params: &ast.FieldList{}}, Body: block(body)}
	}
	return []ast.Stmt{
		verbatimStmt("var %s %s", plan.runner, e.rt("Defers")),
		&ast.DeferStmt{Call: call(closure(interrupted))},
		&ast.DeferStmt{Call: call(verbatim("%s.Run", plan.runner), ast.NewIdent(e.engine), closure(next))},
	}
}

// region returns a region's statements with its awaits expanded. The stretches
// between labels become blocks, so that no goto jumps over a declaration.
func (e *emitter) region(r *region) (out []ast.Stmt) {
	var stretch []ast.Stmt
	flush := func(then ...ast.Stmt) {
		if !e.staysWhole() && slices.ContainsFunc(stretch, declaresVariables) {
			stretch = []ast.Stmt{block(stretch...)}
		}
		out, stretch = append(append(out, stretch...), then...), nil
	}
	for _, s := range r.block.List[r.head:] {
		name, labeled := isLabel(s)
		switch st, inner := e.stateOf[s], e.regions[s]; {
		case st != nil:
			stretch = append(stretch, s)
			for _, v := range st.dropped {
				stretch = append(stretch, e.clear(v))
			}
			flush(e.suspendAt(st), label(st.label))
		case inner != nil:
			flush(e.innerRegion(inner)...)
		case labeled && name != "":
			flush(s)
		default:
			stretch = append(stretch, s)
		}
	}
	if r == e.top && e.defers.managed { // it ends in the one return
		stretch = slices.Insert(stretch, max(0, len(stretch)-1), verbatimStmt("%s.Return()", e.defers.runner))
	}
	flush()
	return out
}

func declaresVariables(s ast.Stmt) bool { return len(declaredNames(s)) > 0 }

func (e *emitter) innerRegion(r *region) (out []ast.Stmt) {
	var onward []ast.Stmt
	if dispatch := e.dispatch(r); dispatch != nil {
		out, onward = []ast.Stmt{label(r.label)}, []ast.Stmt{ifThen(verbatim("%s != 0", e.resuming), dispatch...)}
	}
	r.block.List = slices.Concat(r.block.List[:r.head], declarations(r), onward, e.region(r))
	return append(out, r.block)
}

// dispatch returns the code that goes from a region's start to the frame's state, if that lies within.
func (e *emitter) dispatch(r *region) []ast.Stmt {
	var clauses []*ast.CaseClause
	inner := map[*region]*ast.CaseClause{}
	for _, st := range e.states {
		via := st.region
		for via != nil && via != r && via.parent != r {
			via = via.parent
		}
		switch {
		case via == nil:
		case via == r:
			clauses = append(clauses, &ast.CaseClause{List: []ast.Expr{number(st.number)}, Body: e.resumeAt(st)})
		case inner[via] == nil:
			inner[via] = &ast.CaseClause{List: []ast.Expr{number(st.number)}, Body: []ast.Stmt{verbatimStmt("%s = 1", e.resuming), jump(via.label)}}
			clauses = append(clauses, inner[via])
		default:
			inner[via].List = append(inner[via].List, number(st.number))
		}
	}
	switch len(clauses) {
	case 0:
		return nil
	case 1:
		return clauses[0].Body
	}
	clauses[len(clauses)-1].List = nil
	choice := &ast.SwitchStmt{Tag: verbatim("%s.state", e.frame.self), Body: block()}
	for _, c := range clauses {
		choice.Body.List = append(choice.Body.List, c)
	}
	return []ast.Stmt{choice}
}

func (e *emitter) needFrame() ast.Stmt {
	create := ifThen(verbatim("%s", e.isNil(e.frame.self)), verbatimStmt("%s = %s[%s](%s)", e.frame.self, e.rt("New"), e.frame.typ, e.engine))
	if e.callee != "" {
		create.Body.List = append(create.Body.List, verbatimStmt("%s.fn = %s", e.frame.self, e.callee))
	}
	return create
}

func (e *emitter) save(st *state) []ast.Stmt {
	out := []ast.Stmt{e.needFrame()}
	if len(e.states) > 1 {
		out = append(out, verbatimStmt("%s.state = %d", e.frame.self, st.number))
	}
	for i, v := range st.saved {
		s := e.slots[st.number][i]
		if place := e.frame.self + "." + s.path; s.exact {
			out = append(out, verbatimStmt("%s = %s", place, v.name))
		} else {
			out = append(out, verbatimStmt("%s(&%s, %s)", e.rt("Store"), place, v.name))
		}
	}
	return out
}

func (e *emitter) suspendAt(st *state) ast.Stmt {
	e.announce(st.call)
	out := e.save(st)
	if e.suspend != "" {
		out = append(out, jump(e.suspend))
	} else {
		out = append(out, e.leave()...)
	}
	return ifThen(verbatim("%s.Suspending()", e.engine), out...)
}

// take moves a value out of a slot to v, or drops it if v is nil.
func (e *emitter) take(v *variable, place string, s *slot) (out []ast.Stmt) {
	switch {
	case v == nil:
	case s.exact:
		out = append(out, verbatimStmt("%s = %s", v.name, place))
	default:
		out = append(out, verbatimStmt("%s = %s(&%s, %[1]s)", v.name, e.rt("Load"), place))
	}
	if hasPointers(s.t) {
		out = append(out, assign(ast.NewIdent(place), token.ASSIGN, e.zero(s.t, ast.NewIdent(place))))
	}
	return out
}

func (e *emitter) resumeAt(st *state) (out []ast.Stmt) {
	if st.region != e.top {
		out = append(out, verbatimStmt("%s = 0", e.resuming))
	}
	for i, v := range st.saved {
		s := e.slots[st.number][i]
		out = append(out, e.take(v, e.frame.self+"."+s.path, s)...)
	}
	if e.defers.managed {
		thrown := fmt.Sprintf("%s.Thrown(%s)", e.defers.runner, e.engine)
		if st.call == nil {
			return append(out, verbatimStmt("%s", thrown), jump(e.exit))
		}
		out = append(out, ifThen(verbatim("%s", thrown), jump(e.exit)))
	}
	return append(append(out, e.receive(st)...), jump(st.label))
}

// receive returns the code that takes the results of a resumed await.
func (e *emitter) receive(st *state) (out []ast.Stmt) {
	name, targets := e.got, st.targets(e.function)
	var slots []*slot
	for i := range st.results.Len() {
		t := st.results.At(i).Type()
		text, exact := speller{unit: e.unit, inside: true}.twin(t)
		slots = append(slots, &slot{t: t, text: text, exact: exact})
		var v *variable
		if targets != nil {
			v = targets[i]
		}
		out = append(out, e.take(v, fmt.Sprintf("%s.r%d", name, i), slots[i])...)
	}
	if out == nil {
		return nil
	}
	return append([]ast.Stmt{verbatimStmt("%s := (*%s)(%s.Results())", name, resultsStruct(slots), e.engine)}, out...)
}
