package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
)

// A rangeLoop is a range statement rebuilt as a plain for loop.
type rangeLoop struct {
	*desugarer
	source     *ast.RangeStmt
	before     []ast.Stmt
	loop       *ast.ForStmt // its body takes a step; the user's is added
	key, value ast.Expr
}

func (d *desugarer) rangeLoop(s *ast.RangeStmt) []ast.Stmt {
	r := rangeLoop{desugarer: d, source: s, loop: &ast.ForStmt{For: s.For, Body: gotext.Block()}}
	switch t := under(d.typeOf(s.X)).(type) {
	case *types.Basic:
		if t.Info()&types.IsString != 0 {
			r.overString()
		} else {
			r.overInteger()
		}
	case *types.Slice:
		r.overSlice()
	case *types.Array:
		r.overArray(t)
	case *types.Pointer:
		r.overArray(t.Elem().Underlying().(*types.Array))
	case *types.Map:
		r.overMap()
	case *types.Chan:
		r.overChannel(t)
	case *types.Signature:
		r.overIterator()
	}
	r.assignVariables()
	for _, added := range slices.Concat(r.before, r.loop.Body.List, []ast.Stmt{r.loop.Post}) {
		gotext.At(s.For, added)
	}
	r.step(gotext.Block(d.list(s.Body.List)...))
	return append(r.before, r.loop)
}

func (r *rangeLoop) step(list ...ast.Stmt) { r.loop.Body.List = append(r.loop.Body.List, list...) }

// operand evaluates the range expression, once. A variable that never changes needs no copy,
// unless it is large: a copy goes to the heap, and a parameter would be saved at each await.
func (r *rangeLoop) operand(t types.Type) *types.Var {
	if v := r.varOf(r.source.X); v != nil && !r.usage[v].assigned && !r.usage[v].addressed && !r.isLarge(t) {
		return v
	}
	v := r.newVar("_over", t)
	r.before = append(r.before, r.define(v, r.source.X))
	return v
}

// count makes the loop run from zero to limit. A key that only the loop changes is its own counter.
func (r *rangeLoop) count(t types.Type, limit ast.Expr) *types.Var {
	var i *types.Var
	if key := r.varOf(r.source.Key); key != nil && r.source.Tok == token.DEFINE && !r.usage[key].assigned && !r.usage[key].addressed {
		i, r.source.Key = key, nil
	} else {
		i = r.newVar("_i", t)
		r.key = r.Mention(i)
	}
	r.before = append(r.before, r.define(i, gotext.Int(0)))
	r.loop.Cond = gotext.Binary(r.Mention(i), token.LSS, limit)
	r.loop.Post = &ast.IncDecStmt{X: r.Mention(i), Tok: token.INC}
	return i
}

func (r *rangeLoop) overInteger() {
	t := types.Default(r.typeOf(r.source.X))
	if r.isInert(r.source.X) {
		r.count(t, gotext.Paren(r.source.X))
	} else {
		r.count(t, r.Mention(r.operand(t)))
	}
}

func (r *rangeLoop) element(of, i *types.Var) ast.Expr {
	return &ast.IndexExpr{X: r.Mention(of), Lbrack: r.source.Range, Index: r.Mention(i)}
}

func (r *rangeLoop) overSlice() {
	length := r.Predeclared("len")
	if isBlank(r.source.Value) {
		n := r.newVar("_n", types.Typ[types.Int])
		r.before = append(r.before, r.define(n, gotext.Call(length, r.source.X)))
		r.count(n.Type(), r.Mention(n))
		return
	}
	s := r.operand(r.typeOf(r.source.X))
	r.value = r.element(s, r.count(types.Typ[types.Int], gotext.Call(length, r.Mention(s))))
}

func (r *rangeLoop) overArray(t *types.Array) {
	if isBlank(r.source.Value) {
		// Whether the operand is evaluated at all is left to a range loop to decide.
		evaluate := &ast.RangeStmt{For: r.source.For, X: r.source.X, Body: gotext.Block(&ast.BranchStmt{Tok: token.BREAK})}
		if r.source.Value != nil {
			evaluate.Key, evaluate.Value, evaluate.Tok = ast.NewIdent("_"), ast.NewIdent("_"), token.ASSIGN
		}
		r.before = append(r.before, evaluate)
		r.count(types.Typ[types.Int], gotext.Int(int(t.Len())))
		return
	}
	a := r.operand(r.typeOf(r.source.X))
	r.value = r.element(a, r.count(types.Typ[types.Int], gotext.Int(int(t.Len()))))
}

func (r *rangeLoop) overString() {
	s := r.operand(r.typeOf(r.source.X))
	next, at := r.newVar("_next", types.Typ[types.Int]), r.newVar("_i", types.Typ[types.Int])
	r.before = append(r.before, r.define(next, gotext.Int(0)))
	decode := &ast.AssignStmt{Lhs: []ast.Expr{ast.NewIdent("_"), r.Mention(next)}, Tok: token.ASSIGN,
		Rhs: []ast.Expr{r.CallRuntime("NextRune", r.Mention(s), r.Mention(at))}}
	if r.key = r.Mention(at); !isBlank(r.source.Value) {
		char := r.newVar("_rune", types.Universe.Lookup("rune").Type())
		decode.Lhs[0], decode.Tok, r.value = r.def(char), token.DEFINE, r.Mention(char)
	}
	r.step(r.define(at, r.Mention(next)), decode,
		gotext.If(gotext.Binary(r.Mention(next), token.EQL, r.Mention(at)), &ast.BranchStmt{Tok: token.BREAK}))
}

func (r *rangeLoop) overMap() {
	m := r.operand(r.typeOf(r.source.X))
	it := r.newVar("_iter", types.NewPointer(r.RuntimeType("MapIter")))
	r.before = append(r.before, r.define(it, r.CallRuntime("RangeMap", r.Mention(m))))
	r.loop.Cond = gotext.CallMethod(r.Mention(it), "Next")
	r.key = r.CallRuntime("MapKey", r.Mention(it), r.Mention(m))
	r.value = r.CallRuntime("MapElem", r.Mention(it), r.Mention(m))
	if r.holding[r.source.Key] || r.holding[r.source.Value] { // the entry may be gone after that await
		t := under(m.Type()).(*types.Map)
		r.key, r.value = r.early(r.source.Key, r.key, t.Key()), r.early(r.source.Value, r.value, t.Elem())
	}
}

func (r *rangeLoop) early(target, value ast.Expr, t types.Type) ast.Expr {
	if isBlank(target) {
		return nil
	}
	v := r.newVar("_t", t)
	r.step(r.define(v, value))
	return r.Mention(v)
}

func (r *rangeLoop) overChannel(t *types.Chan) {
	c, ok := r.operand(r.typeOf(r.source.X)), r.newVar("_ok", types.Typ[types.Bool])
	receive := &ast.AssignStmt{Lhs: []ast.Expr{ast.NewIdent("_"), r.def(ok)}, Tok: token.DEFINE,
		Rhs: []ast.Expr{&ast.UnaryExpr{OpPos: r.source.Range, Op: token.ARROW, X: r.Mention(c)}}}
	if !isBlank(r.source.Key) {
		v := r.newVar("_t", t.Elem())
		receive.Lhs[0], r.key = r.def(v), r.Mention(v)
	}
	r.step(receive, gotext.If(gotext.Not(r.Mention(ok)), &ast.BranchStmt{Tok: token.BREAK}))
}

func (r *rangeLoop) assignVariables() {
	s := &ast.AssignStmt{TokPos: r.source.TokPos, Tok: r.source.Tok}
	for _, pair := range [][2]ast.Expr{{r.source.Key, r.key}, {r.source.Value, r.value}} {
		target, value := pair[0], pair[1]
		if isBlank(target) {
			continue
		}
		if r.source.Tok == token.DEFINE && !r.since("go1.22") { // one variable for all iterations
			v := r.varOf(target)
			r.before = append(r.before, r.declare(v))
			target, s.Tok = r.Mention(v), token.ASSIGN
		}
		s.Lhs, s.Rhs = append(s.Lhs, target), append(s.Rhs, value)
	}
	if s.Lhs != nil {
		r.step(s)
	}
}
