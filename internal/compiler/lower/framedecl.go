package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
	"github.com/stackless-go/stackless/internal/compiler/typename"
)

// declareFrame returns the frame's type and its methods, which make it an rt.Frame.
func (e *emitter) declareFrame() ([]ast.Decl, error) {
	fr, fn := e.frame, e.frame.fn
	var typeParams []*ast.Field
	for _, param := range fn.TypeParams() {
		constraint, err := fn.Spell(param.Constraint(), typename.Outside)
		if err != nil {
			return nil, err
		}
		typeParams = append(typeParams, gotext.Field(fn.NameOf(param.Obj()), constraint))
	}
	spec := &ast.TypeSpec{Name: ast.NewIdent(fr.name), TypeParams: gotext.Fields(typeParams...), Type: fr.structType()}
	typ := &ast.GenDecl{Tok: token.TYPE, Specs: []ast.Spec{spec}}
	var resume []ast.Stmt
	switch {
	case e.stepper != nil: // no driver resumes it
		return []ast.Decl{typ}, nil
	case e.tail != nil:
		resume = e.runTail()
	default:
		resume = fr.moveNext()
	}
	moveNext := fr.method("MoveNext", gotext.Func([]*ast.Field{fn.engineParam()}, nil), resume...)
	site := fr.method("Site", gotext.Func(nil, []*ast.Field{gotext.Field("", fn.Runtime("Site"))}), &ast.ReturnStmt{Results: []ast.Expr{fr.site()}})
	// A stall report asks a stuck task's frames from another goroutine.
	site.Doc = gotext.Pragma("norace")
	return []ast.Decl{typ, moveNext, site}, nil
}

func (fr *frame) method(name string, typ *ast.FuncType, body ...ast.Stmt) *ast.FuncDecl {
	recv := gotext.Fields(gotext.Field(fr.fn.framePointer().Name, gotext.Star(fr.typ())))
	return &ast.FuncDecl{Recv: recv, Name: ast.NewIdent(name), Type: typ, Body: gotext.Block(body...)}
}

// moveNext calls the function again with zero arguments, and delivers its results if it finishes.
func (fr *frame) moveNext() []ast.Stmt {
	fn := fr.fn
	body, call := fr.callAgain()
	var results []ast.Expr
	for i := range fn.results {
		results = append(results, ast.NewIdent(fn.Fixed("_r%d", i)))
	}
	if results == nil {
		body = append(body, gotext.Do(call))
	} else {
		body = append(body, &ast.AssignStmt{Lhs: results, Tok: token.DEFINE, Rhs: []ast.Expr{call}})
	}

	var finish []ast.Stmt
	if fn.object == nil {
		finish = append(finish, gotext.Assign(fn.frameField(funcField), &ast.CompositeLit{Type: fn.Runtime("Func")}))
	}
	if finish = append(finish, fr.deliver(results)...); finish != nil {
		body = append(body, gotext.If(gotext.Not(fn.askEngine("Suspending")), finish...))
	}
	return body
}

// deliver returns the code that hands the function's results to its caller.
func (fr *frame) deliver(results []ast.Expr) []ast.Stmt {
	fn := fr.fn
	switch {
	case results == nil:
		return nil
	case len(results) == 1 && types.Identical(fn.results[0].Type(), types.Universe.Lookup("error").Type()): // the engine has room for it
		return []ast.Stmt{gotext.Do(fn.askEngine("DeliverErr", results[0]))}
	}
	whole := &ast.CompositeLit{Type: structOf(fn.resultSlots(fn.sig.Results(), typename.Outside)), Elts: results}
	return []ast.Stmt{gotext.Do(fn.CallRuntime("Return", fn.engine(), gotext.Address(fn.frameField(linkField)), whole))}
}

// callAgain returns a call of the function, and the declarations of its arguments.
func (fr *frame) callAgain() (zeros []ast.Stmt, call *ast.CallExpr) {
	fn := fr.fn
	sameLayout := func(v *types.Var) ast.Expr {
		typ, _ := fn.SameLayout(v.Type(), typename.Outside)
		return typ
	}
	zero := func(i int, v *types.Var) ast.Expr {
		name := ast.NewIdent(fn.Fixed("_a%d", i))
		zeros = append(zeros, gotext.Var(name, sameLayout(v)))
		return name
	}
	call = gotext.Call(nil, fn.askEngine("Token"))
	for i, v := range fn.params[1:] {
		call.Args = append(call.Args, zero(i+1, v))
	}
	if fn.object == nil { // its type may have no name here
		params, results := []*ast.Field{gotext.Field("", fn.Runtime("Token"))}, []*ast.Field{}
		for _, v := range fn.params[1:] {
			params = append(params, gotext.Field("", sameLayout(v)))
		}
		for _, v := range fn.results {
			results = append(results, gotext.Field("", sameLayout(v)))
		}
		pointer := fn.CallRuntime("Pointer", gotext.Address(fn.frameField(funcField)))
		call.Fun = gotext.Paren(gotext.Star(gotext.Call(gotext.Paren(gotext.Star(gotext.Func(params, results))), pointer)))
		return zeros, call
	}
	name := fn.syntax.(*ast.FuncDecl).Name.Name
	if call.Fun = ast.NewIdent(name); fn.sig.Recv() != nil {
		call.Fun = gotext.Select(zero(0, fn.sig.Recv()), name)
	}
	call.Fun = fn.instance(call.Fun, fn.TypeParams()[fn.sig.RecvTypeParams().Len():])
	call.Args[0] = gotext.Call(sameLayout(fn.token()), call.Args[0])
	if fn.sig.Variadic() {
		call.Ellipsis = gotext.Present
	}
	return zeros, call
}

// site returns the rt.Site of the frame's state.
func (fr *frame) site() ast.Expr {
	fn := fr.fn
	var files []string
	var lines []int
	for _, st := range fn.states {
		at := fn.lines.Position(st.pos)
		if fn.TrimPath != nil {
			at.Filename = fn.TrimPath(at.Filename)
		}
		if fn.onlyCalls { // traces show the literal instead
			at.Line = 0
		}
		files, lines = append(files, at.Filename), append(lines, at.Line)
	}
	site := &ast.CompositeLit{Type: fn.Runtime("Site"), Elts: []ast.Expr{
		gotext.Keyed("Func", gotext.String(fn.qualified(fn.name))),
		gotext.Keyed("File", valueByState(fn, "string", files, func(s string) ast.Expr { return gotext.String(s) })),
		gotext.Keyed("Line", valueByState(fn, "int", lines, gotext.Int)),
	}}
	if fn.defers.managed {
		site.Elts = append(site.Elts, gotext.Keyed("Defers", fn.Predeclared("true")))
	}
	return site
}

// valueByState returns the expression that picks the value for the frame's state.
func valueByState[T comparable](fn *live, elem string, values []T, literal func(T) ast.Expr) ast.Expr {
	if !slices.ContainsFunc(values, func(v T) bool { return v != values[0] }) {
		return literal(values[0])
	}
	table := &ast.CompositeLit{Type: &ast.ArrayType{Len: &ast.Ellipsis{}, Elt: fn.Predeclared(elem)}}
	for _, v := range values {
		table.Elts = append(table.Elts, literal(v))
	}
	return &ast.IndexExpr{X: table, Index: fn.frameField(stateField)}
}
