package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
	"github.com/stackless-go/stackless/internal/compiler/typename"
)

// A tail is all that a function can do after any of its awaits, if that makes no call,
// allocates nothing and cannot panic. No traceback can then show where it runs, so
// MoveNext runs a copy of it, and the function itself is never resumed:
//
//	n, err := f(await)          func (_f *_frame) MoveNext(_e *rt.Engine) {
//	if err != nil {                 …; n_ = _got.r0; err_ = _got.r1
//		return 0, err       =>      if err_ != nil { _r0_, _r1_ = 0, err_; goto _return }
//	}                               _r0_, _r1_ = n_+1, nil
//	return n + 1, nil           _return: rt.Return(_e, &_f.Link, …)
type tail struct {
	*live
	code   []ast.Stmt              // with the states' labels
	types  map[*types.Var]ast.Expr // of the variables that MoveNext needs, as it writes them
	read   map[*types.Var]bool
	passed map[string]bool // the labels above the statement that is being examined
	ahead  map[string]bool // the labels below it that the tail goes to
}

// findTail returns nil unless the function has one. What is not listed here is refused.
func (fn *live) findTail() *tail {
	// A debugger must be able to stop in the tail.
	if fn.Unoptimized || len(fn.states) == 0 || fn.isLong() || fn.heapVars != nil || fn.defers.managed || len(fn.stacks)+len(fn.regions) > 0 {
		return nil
	}
	t := &tail{live: fn, types: map[*types.Var]ast.Expr{}, read: map[*types.Var]bool{}, passed: map[string]bool{}, ahead: map[string]bool{}}
	reached := false
	for _, s := range fn.top.block.List {
		name, labeled := isLabel(s)
		switch st := fn.stateOf[s]; {
		case st != nil:
			if reached || !t.canResume(st) {
				return nil
			}
			t.code, reached = append(t.code, gotext.Label(st.label)), true
		case labeled:
			if t.passed[name] = true; t.ahead[name] {
				delete(t.ahead, name)
				t.code, reached = append(t.code, s), true
			}
		case reached:
			if !t.allows(s) {
				return nil
			}
			t.code, reached = append(t.code, s), !leaves(s)
		}
	}
	if reached || len(t.ahead) > 0 || !all(fn.results, t.reads) {
		return nil
	}
	return t
}

func (t *tail) canResume(st *state) bool {
	for i, target := range st.targets() {
		if !t.canAssign(target, st.results.At(i).Type()) {
			return false
		}
	}
	return all(t.saved[st.number], t.needs)
}

// needs reports whether MoveNext can have the variable, and notes that it must.
func (t *tail) needs(v *types.Var) bool {
	if v == nil || v == t.token() {
		return false
	}
	typ, err := t.Spell(v.Type(), typename.Outside)
	t.types[v] = typ
	return err == nil
}

func (t *tail) reads(v *types.Var) bool {
	t.read[v] = true
	return t.needs(v)
}

func (t *tail) allows(s ast.Stmt) bool {
	switch s := s.(type) {
	case nil, *ast.EmptyStmt:
		return true
	case *ast.BlockStmt:
		return all(s.List, t.allows)
	case *ast.IfStmt:
		return t.allows(s.Init) && t.computes(s.Cond) && t.allows(s.Body) && t.allows(s.Else)
	case *ast.BranchStmt:
		if s.Tok != token.GOTO || t.passed[s.Label.Name] {
			return false
		}
		t.ahead[s.Label.Name] = true
		return true
	case *ast.DeclStmt:
		spec := varSpec(s)
		return spec != nil && spec.Values == nil && all(declaredNames(s), func(e ast.Expr) bool { return t.needs(t.varOf(e)) })
	case *ast.IncDecStmt:
		return t.needs(t.varOf(s.X)) && t.isOperand(s.X)
	case *ast.AssignStmt:
		if s.Tok == token.ADD_ASSIGN || s.Tok == token.SUB_ASSIGN {
			return t.needs(t.varOf(s.Lhs[0])) && t.isOperand(s.Lhs[0]) && t.isOperand(s.Rhs[0])
		}
		return (s.Tok == token.ASSIGN || s.Tok == token.DEFINE) && t.canAssignAll(s)
	case *ast.ReturnStmt:
		return s.Results == nil || t.canAssignAll(t.setResults(t.results, s).(*ast.AssignStmt))
	}
	return false
}

func (t *tail) canAssignAll(s *ast.AssignStmt) bool {
	if len(s.Lhs) != len(s.Rhs) {
		return false
	}
	for i, value := range s.Rhs {
		if t.isNil(value) && t.needs(t.varOf(s.Lhs[i])) {
			continue
		}
		if !t.computes(value) || !t.canAssign(s.Lhs[i], t.typeOf(value)) {
			return false
		}
	}
	return true
}

// canAssign refuses a conversion to an interface, which may allocate. A generated value has no type.
func (t *tail) canAssign(target ast.Expr, value types.Type) bool {
	v := t.varOf(target)
	return isBlank(target) || t.needs(v) && (!isInterface(v.Type()) || value != nil && types.Identical(v.Type(), value))
}

// computes reports whether MoveNext can evaluate e.
func (t *tail) computes(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.BasicLit:
		return true
	case *ast.ParenExpr:
		return t.computes(e.X)
	case *ast.Ident:
		if v := t.varOf(e); v != nil {
			return t.reads(v)
		}
		return t.isGlobal(e)
	case *ast.SelectorExpr:
		qualifier, _ := e.X.(*ast.Ident)
		_, imported := t.info.Uses[qualifier].(*types.PkgName)
		return imported && t.isGlobal(e.Sel)
	case *ast.UnaryExpr:
		return e.Op == token.NOT && t.computes(e.X) || e.Op == token.SUB && t.isOperand(e.X)
	case *ast.BinaryExpr:
		switch e.Op {
		case token.LAND, token.LOR:
			return t.computes(e.X) && t.computes(e.Y)
		case token.ADD, token.SUB, token.MUL, token.AND, token.OR, token.XOR, token.LSS, token.LEQ, token.GTR, token.GEQ:
			return t.isOperand(e.X) && t.isOperand(e.Y)
		case token.EQL, token.NEQ: // comparing interfaces can panic
			return t.isNil(e.Y) && t.computes(e.X) || t.isOperand(e.X) && t.isOperand(e.Y)
		}
	}
	return false
}

// isOperand allows only integers. Strings need calls, and gc may fuse operations on floats in one copy alone.
func (t *tail) isOperand(e ast.Expr) bool {
	return t.typeOf(e) != nil && isBasic(t.typeOf(e), types.IsInteger) && t.computes(e)
}

func (t *tail) isNil(e ast.Expr) bool {
	id, _ := e.(*ast.Ident)
	_, ok := t.info.Uses[id].(*types.Nil)
	return ok
}

// isGlobal reports whether id is a constant or variable that MoveNext can name too.
func (t *tail) isGlobal(id *ast.Ident) bool {
	switch obj := t.info.Uses[id].(type) {
	case *types.Const:
		return obj.Pkg() == nil || obj.Parent() == obj.Pkg().Scope()
	case *types.Var: // the report of a race must name the function
		return !t.Instrumented && obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope()
	}
	return false
}

// runTail returns the body of MoveNext.
func (e *emitter) runTail() []ast.Stmt {
	t, exit := e.tail, e.Fixed("_return")
	body := gotext.Copy(gotext.Block(t.code...), e.info, e.info)
	replaceStmts(body, func(s ast.Stmt) []ast.Stmt {
		switch s := s.(type) {
		case *ast.DeclStmt: // it runs at most once, so the variable is still zero
			return nil
		case *ast.ReturnStmt:
			if s.Results == nil {
				return []ast.Stmt{gotext.Goto(exit)}
			}
			return []ast.Stmt{e.setResults(e.results, s), gotext.Goto(exit)}
		}
		return []ast.Stmt{s}
	})
	start := []ast.Stmt{gotext.Do(e.askEngine("EndEntry"))}
	names := map[*types.Var]string{} // new ones, which hide no type
	for _, v := range e.vars.list {
		if t.types[v] == nil {
			continue
		}
		names[v] = e.Fresh(e.NameOf(v) + "_")
		if start = append(start, gotext.Var(e.Mention(v), t.types[v])); !t.read[v] {
			start = append(start, gotext.Assign(ast.NewIdent("_"), e.Mention(v)))
		}
	}
	var results []ast.Expr
	for _, v := range e.results {
		results = append(results, e.Mention(v))
	}
	body.List = slices.Concat(start, e.dispatch(e.top), body.List, []ast.Stmt{gotext.Label(exit)}, e.frame.deliver(results))
	for n := range ast.Preorder(body) {
		switch n := n.(type) {
		case *ast.Ident:
			if v := e.varOf(n); v != nil {
				n.Name = names[v]
			}
		case *ast.AssignStmt:
			if slices.ContainsFunc(n.Lhs, func(target ast.Expr) bool { return e.varOf(target) != nil }) && n.Tok == token.DEFINE {
				n.Tok = token.ASSIGN
			}
		}
	}
	return withoutIdleJumps(body.List)
}
