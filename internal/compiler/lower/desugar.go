package lower

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
)

// desugar reduces the statements that hold awaits to a few forms, in which every
// expression is evaluated once, on the way into the statement:
//
//	for ; more(await); { … }      =>   for { if !more(await) { break }; … }
//	for i, v := range f() { … }   =>   _s := f(); for _i := 0; _i < len(_s); _i++ { i, v := _i, _s[_i]; … }
//	if x := f(await); x { … }     =>   x := f(await); if x { … }
//	switch t { case f(await): … } =>   _t := t; _c := 0; if _t == f(await) { _c = 1 }; switch _c { case 1: … }
//
// Afterwards no await is in a loop's condition, a case or a communication; the only
// range loops round awaits are over functions, and no [iteratorLoop]; a clause's own
// variables are used by its first statement alone; a goto's label is on an empty
// statement; and no two variables have one name.
func desugar(fn marked) (desugared, error) {
	d := desugarer{marked: fn, branches: map[string][]*ast.BranchStmt{}, bindings: map[ast.Stmt]bool{}}
	if !fn.staysWhole {
		d.holding = fn.holders(fn.defers)
		inspectStmts(fn.body, func(n ast.Node) {
			if b, ok := n.(*ast.BranchStmt); ok && b.Label != nil {
				d.branches[b.Label.Name] = append(d.branches[b.Label.Name], b)
			}
		})
		fn.body.List = d.list(fn.body.List)
	}
	fn.rename()
	return desugared{fn.function, fn.approach, fn.usage, d.bindings}, nil
}

// A desugared is a function after desugar.
type desugared struct {
	*function
	approach
	usage    map[*types.Var]usage
	bindings map[ast.Stmt]bool // the statements that copy a clause's own variables
}

type desugarer struct {
	marked
	holding  holders
	branches map[string][]*ast.BranchStmt // by label
	bindings map[ast.Stmt]bool
}

// list desugars statements that flatten will bring to the top level.
func (d *desugarer) list(list []ast.Stmt) (out []ast.Stmt) {
	for _, s := range list {
		out = append(out, d.stmt(s)...)
	}
	return out
}

// stmt returns what replaces s. The last statement is the one that a break leaves.
func (d *desugarer) stmt(s ast.Stmt) []ast.Stmt {
	switch s := s.(type) {
	case nil:
		return nil
	case *ast.LabeledStmt:
		return d.labeled(s)
	case *ast.DeclStmt:
		return splitDecl(s)
	}
	if !d.holding[s] {
		return []ast.Stmt{s}
	}
	var before []ast.Stmt
	switch s := s.(type) {
	case *ast.BlockStmt:
		s.List = d.list(s.List)
	case *ast.IfStmt:
		before, s.Init = d.stmt(s.Init), nil
		if d.holding[s.Body] || d.holding[s.Else] {
			s.Body.List = d.list(s.Body.List)
			if els, ok := s.Else.(*ast.BlockStmt); ok {
				els.List = d.list(els.List)
			} else if s.Else != nil {
				s.Else = gotext.Block(d.stmt(s.Else)...)
			}
		}
	case *ast.ForStmt:
		d.forLoop(s)
	case *ast.RangeStmt:
		if d.holding.inLoop(s) && !d.iteratorCallsBody(s) {
			return d.rangeLoop(s)
		}
	case *ast.SwitchStmt:
		before, s.Init = d.stmt(s.Init), nil
		before = append(before, d.exprSwitch(s)...)
	case *ast.TypeSwitchStmt:
		before, s.Init = d.stmt(s.Init), nil
		d.typeSwitch(s)
	case *ast.SelectStmt:
		before = d.selectStmt(s)
	}
	return append(before, s)
}

// labeled separates a label's two uses: a goto runs the whole statement again,
// with whatever is put before it, while break and continue need the statement itself.
func (d *desugarer) labeled(s *ast.LabeledStmt) []ast.Stmt {
	var gotos, breaks []*ast.BranchStmt
	for _, b := range d.branches[s.Label.Name] {
		if b.Tok == token.GOTO {
			gotos = append(gotos, b)
		} else {
			breaks = append(breaks, b)
		}
	}
	out, name := d.stmt(s.Stmt), s.Label.Name
	if len(breaks) > 0 {
		if len(gotos) > 0 {
			name = d.Fresh(name + "_")
		}
		for _, b := range breaks {
			b.Label.Name = name
		}
		out[len(out)-1] = &ast.LabeledStmt{Label: ast.NewIdent(name), Stmt: out[len(out)-1]}
	}
	if len(gotos) > 0 {
		out = append([]ast.Stmt{gotext.Label(s.Label.Name)}, out...)
	}
	return out
}

func splitDecl(s *ast.DeclStmt) (out []ast.Stmt) {
	decl := s.Decl.(*ast.GenDecl)
	if decl.Tok != token.VAR {
		return []ast.Stmt{s}
	}
	for _, spec := range decl.Specs {
		out = append(out, &ast.DeclStmt{Decl: &ast.GenDecl{TokPos: spec.Pos(), Tok: token.VAR, Specs: []ast.Spec{spec}}})
	}
	return out
}

func (d *desugarer) forLoop(s *ast.ForStmt) {
	s.Body.List = d.list(s.Body.List)
	if d.holding[s.Cond] {
		s.Body.List = []ast.Stmt{gotext.If(gotext.Not(s.Cond), &ast.BranchStmt{Tok: token.BREAK}), gotext.Block(s.Body.List...)}
		s.Cond = nil
	}
}

func (d *desugarer) clauses(body *ast.BlockStmt) {
	for _, c := range body.List {
		*gotext.ClauseBody(c) = d.list(*gotext.ClauseBody(c))
	}
}

func (d *desugarer) exprSwitch(s *ast.SwitchStmt) (before []ast.Stmt) {
	if !d.holding[s.Body] {
		return nil
	}
	d.clauses(s.Body)
	awaits := false
	for _, c := range s.Body.List {
		for _, e := range c.(*ast.CaseClause).List {
			awaits = awaits || d.holding[e]
		}
	}
	if !awaits {
		return nil
	}
	var tag *types.Var
	if s.Tag != nil {
		tag = d.newVar("_tag", d.typeOf(s.Tag))
		before = append(before, d.define(tag, s.Tag))
	}
	choice := d.newVar("_case", types.Typ[types.Int])
	before = append(before, d.define(choice, gotext.Int(0)))
	for i, c := range s.Body.List {
		c := c.(*ast.CaseClause)
		for _, e := range c.List {
			open := gotext.Binary(d.Mention(choice), token.EQL, gotext.Int(0))
			before = append(before, gotext.If(open, gotext.If(d.matches(tag, e), gotext.Assign(d.Mention(choice), gotext.Int(i+1)))))
		}
		if c.List != nil {
			c.List = []ast.Expr{gotext.Int(i + 1)}
		}
	}
	s.Tag = d.Mention(choice)
	return before
}

func (d *desugarer) matches(tag *types.Var, e ast.Expr) ast.Expr {
	var left ast.Expr
	switch {
	case tag != nil:
		left = d.Mention(tag)
	case isInterface(d.typeOf(e)):
		left = d.Predeclared("true")
	default:
		return gotext.Paren(e)
	}
	return d.typed(&ast.BinaryExpr{X: left, OpPos: e.Pos(), Op: token.EQL, Y: gotext.Paren(e)}, types.Typ[types.Bool])
}

// bind returns the statement that copies a clause's variables to ones that outlive its header.
func (d *desugarer) bind(to, from []ast.Expr) ast.Stmt {
	s := &ast.AssignStmt{Lhs: to, Tok: token.DEFINE, Rhs: from}
	d.bindings[s] = true
	return s
}

func (d *desugarer) typeSwitch(s *ast.TypeSwitchStmt) {
	if !d.holding[s.Body] {
		return
	}
	d.clauses(s.Body)
	header, ok := s.Assign.(*ast.AssignStmt)
	if !ok {
		return
	}
	name := d.Fresh("_x")
	header.Lhs[0] = ast.NewIdent(name)
	for _, c := range s.Body.List {
		if v := asVar(d.info.Implicits[c]); d.mentions(c, v) {
			*gotext.ClauseBody(c) = append([]ast.Stmt{d.bind([]ast.Expr{d.def(v)}, []ast.Expr{ast.NewIdent(name)})}, *gotext.ClauseBody(c)...)
		}
	}
}

func (d *desugarer) selectStmt(s *ast.SelectStmt) (before []ast.Stmt) {
	operandsAwait, bodiesAwait := false, false
	for _, c := range s.Body.List {
		for _, operand := range commOperands(c.(*ast.CommClause).Comm) {
			operandsAwait = operandsAwait || d.holding[*operand]
		}
		for _, inner := range *gotext.ClauseBody(c) {
			bodiesAwait = bodiesAwait || d.holding[inner]
		}
		if received, ok := c.(*ast.CommClause).Comm.(*ast.AssignStmt); ok {
			bodiesAwait = bodiesAwait || d.holding[received.Lhs[0]] || d.holding[received.Lhs[len(received.Lhs)-1]]
		}
	}
	for _, c := range s.Body.List {
		c := c.(*ast.CommClause)
		for _, operand := range commOperands(c.Comm) {
			if operandsAwait && !d.isInert(*operand) {
				v := d.newVar("_t", d.typeOf(*operand))
				before = append(before, d.define(v, *operand))
				*operand = d.Mention(v)
			}
		}
		if bodiesAwait {
			c.Body = append(d.receiveInto(c.Comm), d.list(c.Body)...)
		}
	}
	return before
}

// commOperands returns what a select statement evaluates for a clause on entry.
func commOperands(comm ast.Stmt) []*ast.Expr {
	switch comm := comm.(type) {
	case *ast.SendStmt:
		return []*ast.Expr{&comm.Chan, &comm.Value}
	case *ast.ExprStmt:
		return []*ast.Expr{&ast.Unparen(comm.X).(*ast.UnaryExpr).X}
	case *ast.AssignStmt:
		return []*ast.Expr{&ast.Unparen(comm.Rhs[0]).(*ast.UnaryExpr).X}
	}
	return nil
}

// receiveInto makes a clause receive into variables of its own, and returns the
// statements that move the values on.
func (d *desugarer) receiveInto(comm ast.Stmt) []ast.Stmt {
	s, ok := comm.(*ast.AssignStmt)
	if !ok {
		return nil
	}
	var targets, received, kept, values []ast.Expr
	for i, target := range s.Lhs {
		if isBlank(target) {
			continue
		}
		name := d.Fresh("_x")
		s.Lhs[i] = ast.NewIdent(name)
		targets, received = append(targets, target), append(received, ast.NewIdent(name))
		if s.Tok == token.ASSIGN {
			t := under(d.typeOf(*commOperands(s)[0])).(*types.Chan).Elem()
			if i == 1 {
				t = types.Typ[types.Bool]
			}
			v := d.newVar("_t", t)
			kept, values = append(kept, d.def(v)), append(values, d.Mention(v))
			if i == 1 { // it is untyped, and may go to any boolean type
				values[len(values)-1] = gotext.Binary(d.Mention(v), token.EQL, d.Predeclared("true"))
			}
		}
	}
	switch {
	case targets == nil:
		return nil
	case s.Tok == token.DEFINE:
		return []ast.Stmt{d.bind(targets, received)}
	}
	s.Tok = token.DEFINE
	return []ast.Stmt{d.bind(kept, received), &ast.AssignStmt{Lhs: targets, TokPos: s.TokPos, Tok: token.ASSIGN, Rhs: values}}
}
