package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
	"github.com/stackless-go/stackless/internal/compiler/rules"
)

// In two places gc reads a plain variable after the calls to its right, but any
// other operand before them. A boxed variable has become such an operand, so these
// are rewritten to read it as late as the source does:
//
//	s[(*lo):f()]                     =>   s[rt.After((*lo), rt.Keep(&_t, f())):_t]
//	m[(*k)] = append(m[(*k)], f())   =>   m[(*k)] = append(m[(*&(*k))], f())

// delayBounds moves the bounds that follow a boxed one into it, if they have effects.
// It returns the declarations of the variables that bring their values back.
func (fn *function) delayBounds(e *ast.SliceExpr) (declarations []ast.Stmt) {
	bounds := []*ast.Expr{&e.Low, &e.High, &e.Max}
	first := slices.IndexFunc(bounds, func(bound *ast.Expr) bool { return fn.boxReads[ast.Unparen(*bound)] })
	if first < 0 || !slices.ContainsFunc(bounds[first+1:], func(bound *ast.Expr) bool { return fn.hasEffects(*bound) }) {
		return nil
	}
	after := fn.CallRuntime("After", *bounds[first])
	for _, bound := range bounds[first+1:] {
		if *bound == nil || fn.isCheap(*bound) {
			continue
		}
		v := fn.newVar("_t", types.Typ[types.Int])
		declarations = append(declarations, fn.define(v, gotext.Int(0)))
		keep := fn.CallRuntime("Keep", gotext.Address(fn.Mention(v)), *bound)
		after.Args = append(after.Args, fn.typed(keep, types.NewStruct(nil, nil))) // in a literal, order may yet move it
		*bound = fn.Mention(v)
	}
	*bounds[first] = fn.typed(after, fn.typeOf(*bounds[first]))
	return declarations
}

// hasEffects reports whether e calls a function or receives. It does not count if
// it is in a literal whose own order pass will move an await of it ahead.
func (fn *function) hasEffects(e ast.Expr) (effects bool) {
	awaits := false
	if e != nil {
		inspectOwn(e, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.CallExpr:
				effects, awaits = effects || rules.Callee(fn.info, n) != nil, awaits || fn.movedAwaits[n]
			case *ast.UnaryExpr:
				effects = effects || n.Op == token.ARROW
			}
			return true
		})
	}
	return effects && !awaits
}

// separateMapAppend hides from gc that s names one map element twice.
func (fn *function) separateMapAppend(s *ast.AssignStmt) {
	_, source := fn.mapAppend(s)
	if source == nil || !fn.isCheap(source.X) || !fn.hasCheapKey(source) || !fn.hasEffects(s.Rhs[0]) {
		return
	}
	for _, operand := range []*ast.Expr{&source.X, &source.Index} {
		if fn.boxReads[ast.Unparen(*operand)] {
			again := gotext.Paren(gotext.Star(gotext.Address(*operand)))
			fn.info.Types[again] = fn.info.Types[*operand]
			*operand = again
			return
		}
	}
}
