package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
	"github.com/stackless-go/stackless/internal/compiler/rules"
)

// The spec fixes only the order of calls, receives and logical operators. This
// file follows what gc does with the rest (cmd/compile/internal/walk/order.go): it
// goes through a statement from left to right, evaluating some operations on the
// spot, and leaves the others, such as reading a variable, until all those are done.
//
// Throughout, "more" says that an await comes later in the same statement.

// An operand is a place in an expression, and the type that its value is converted to, if known.
type operand struct {
	e  *ast.Expr
	to types.Type
}

// sequence orders operands from left to right.
func (o *orderer) sequence(more bool, list ...operand) {
	last := o.lastAwait(list)
	for i, x := range list {
		later := more || i < last || o.late != nil
		rule := o.forInterface(*x.e, x.to)
		if *x.e = o.expr(*x.e, later); later {
			o.applyCopyRule(x.e, rule)
		}
	}
}

// lastAwait returns the index of the last operand that holds an await, or -1.
func (o *orderer) lastAwait(list []operand) int {
	for i, x := range slices.Backward(list) {
		if o.holding[*x.e] {
			return i
		}
	}
	return -1
}

// values orders the right side of an assignment, or a call's arguments.
func (o *orderer) values(list *[]ast.Expr, more bool, to func(int) types.Type) {
	if len(*list) == 1 {
		c, _ := ast.Unparen((*list)[0]).(*ast.CallExpr)
		if results, ok := o.info.Types[c].Type.(*types.Tuple); ok && (more || o.late != nil || o.isAwait(c)) {
			o.operands(c, false)
			*list = o.spread(c, results, o.emit)
			return
		}
		// An expression with a second result, ok, needs two variables as a call does.
		e := ast.Unparen((*list)[0])
		if results, ok := o.info.Types[e].Type.(*types.Tuple); ok && c == nil && (more || o.late != nil) && o.evaluatedOnTheSpot(e) {
			o.operands(e, false)
			*list = o.spread(e, results, o.emit)
			(*list)[1] = o.typed(gotext.Binary((*list)[1], token.EQL, o.Predeclared("true")), types.Typ[types.UntypedBool]) // fits any boolean type
			return
		}
	}
	operands := make([]operand, len(*list))
	for i := range *list {
		operands[i] = operand{&(*list)[i], to(i)}
	}
	o.sequence(more, operands...)
}

// spread puts each of a call's results in a variable.
func (fn *function) spread(c ast.Expr, results *types.Tuple, emit func(ast.Stmt)) (values []ast.Expr) {
	s := &ast.AssignStmt{Tok: token.DEFINE, Rhs: []ast.Expr{c}}
	for result := range results.Variables() {
		v := fn.newVar("_t", result.Type())
		s.Lhs, values = append(s.Lhs, fn.def(v)), append(values, fn.Mention(v))
	}
	emit(s)
	return values
}

// temp evaluates e now, and returns the variable that holds its value.
func (o *orderer) temp(e ast.Expr) ast.Expr {
	v := o.newVar("_t", o.typeOf(e))
	o.emit(o.define(v, e))
	id := o.Mention(v)
	if c, ok := e.(*ast.CallExpr); ok {
		id.NamePos = c.Rparen // what follows has no position of its own, and must stay on this line
	}
	return id
}

// settle evaluates whatever is left of e now.
func (o *orderer) settle(e ast.Expr) ast.Expr {
	if lit, ok := e.(*ast.CompositeLit); ok && lit.Type == nil { // it cannot stand alone
		for _, element := range o.elements(lit) {
			*element.e = o.settle(*element.e)
		}
		return lit
	}
	o.emitLateReads(e)
	if v := o.varOf(e); o.isInert(e) || v != nil && !v.Pos().IsValid() {
		return e
	}
	return o.temp(e)
}

// expr emits the part of e that is evaluated up to the last await, and returns the rest.
func (o *orderer) expr(e ast.Expr, more bool) ast.Expr {
	if more = more || o.late != nil; e == nil || !more && !o.holding[e] || o.isInert(e) {
		return e
	}
	switch e := e.(type) {
	case *ast.BinaryExpr:
		if (e.Op == token.LAND || e.Op == token.LOR) && o.holding[e.Y] {
			return o.shortCircuit(e)
		}
	case *ast.CompositeLit:
		if o.isMapLiteral(e) {
			return o.mapLiteral(e, more)
		}
	}
	if !o.evaluatedOnTheSpot(e) {
		if o.operands(e, more); more {
			o.applyCopyRule(&e, o.forConversion(e))
		}
		return e
	}
	outer := o.late
	o.late = nil
	if o.operands(e, false); more || o.isAwait(e) || o.late != nil && !is[*types.Tuple](o.typeOf(e)) {
		e = o.temp(e)
	}
	o.late = append(outer, o.late...)
	return e
}

func (o *orderer) evaluatedOnTheSpot(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.CallExpr:
		if !o.info.Types[e.Fun].IsType() {
			name := o.builtin(e)
			return !slices.Contains([]string{"Add", "Slice", "SliceData", "String", "StringData"}, name)
		}
		from, to := o.typeOf(e.Args[0]), o.typeOf(e)
		_, fromCall := ast.Unparen(e.Args[0]).(*ast.CallExpr)
		return allTypes(from, isString) && allTypes(to, is[*types.Slice]) ||
			fromCall && isKind(from, types.Uintptr) && isKind(to, types.UnsafePointer)
	case *ast.SliceExpr:
		return true
	case *ast.SelectorExpr:
		return o.bindsDictionary(e)
	case *ast.UnaryExpr:
		return e.Op == token.ARROW
	case *ast.BinaryExpr:
		return e.Op == token.LAND || e.Op == token.LOR
	case *ast.TypeAssertExpr:
		return !o.isDerived(o.typeOf(e.Type)) && (o.Instrumented || !o.isPointerShaped(o.typeOf(e.Type)))
	case *ast.IndexExpr:
		return is[*types.Map](o.typeOf(e.X)) && e != o.appendedTo && (o.Instrumented || o.convertsBytes(e.Index))
	}
	return false
}

// operands orders what is directly inside e.
func (o *orderer) operands(e ast.Expr, more bool) {
	if more = more || o.late != nil; !more && !o.holding[e] {
		return
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		e.X = o.expr(e.X, more)
	case *ast.SelectorExpr:
		e.X = o.expr(e.X, more)
	case *ast.StarExpr:
		e.X = o.expr(e.X, more)
	case *ast.TypeAssertExpr:
		e.X = o.expr(e.X, more)
	case *ast.UnaryExpr:
		if lit, ok := ast.Unparen(e.X).(*ast.CompositeLit); ok && e.Op == token.AND && o.isMapLiteral(lit) {
			o.mapEntries(lit, more) // a temporary would be one variable for all evaluations
		} else {
			e.X = o.expr(e.X, more)
		}
	case *ast.BinaryExpr:
		o.binary(e, more)
	case *ast.IndexExpr:
		o.index(e, more)
	case *ast.SliceExpr:
		o.slice(e)
	case *ast.CompositeLit:
		o.sequence(more, o.elements(e)...)
	case *ast.CallExpr:
		if name := o.builtin(e); name == "len" || name == "cap" {
			e.Args[0] = o.measured(e.Args[0])
			break
		}
		if method, ok := ast.Unparen(e.Fun).(*ast.SelectorExpr); ok && o.anyHolds(e.Args) && o.isDevirtualized(method.X) {
			method.X = o.settle(o.expr(method.X, true))
		}
		// A func value is recorded as it is read, which must be after the arguments' calls.
		if pointers := o.pointersToHold(e); pointers != nil {
			o.arguments(e, true)
			for _, pointer := range pointers {
				*pointer = o.settle(*pointer)
			}
		} else {
			o.arguments(e, more || o.isAwait(e) && o.callsValue(e))
		}
	}
}

// pointersToHold returns the pointers that an await takes as uintptr. They are
// put in variables, so that emit can keep them alive.
func (o *orderer) pointersToHold(c *ast.CallExpr) (pointers []*ast.Expr) {
	for _, arg := range c.Args {
		if pointer := o.pointerAsUintptr(arg); pointer != nil && o.isAwait(c) {
			pointers = append(pointers, pointer)
		}
	}
	return pointers
}

func (o *orderer) anyHolds(list []ast.Expr) bool {
	return slices.ContainsFunc(list, func(e ast.Expr) bool { return o.holding[e] })
}

// isDevirtualized reports whether a receiver is I(x), from which gc takes x again
// by a type assertion that it evaluates on the spot.
func (o *orderer) isDevirtualized(receiver ast.Expr) bool {
	c, ok := ast.Unparen(receiver).(*ast.CallExpr)
	if !ok || !o.info.Types[c.Fun].IsType() || !isInterface(o.typeOf(c)) || o.isInert(c.Args[0]) {
		return false
	}
	from := o.typeOf(c.Args[0])
	return !types.IsInterface(from) && (o.Instrumented || !o.isPointerShaped(from))
}

// measured orders the operand of len, cap or range. An array keeps a call in it, since
// its length would otherwise become a constant, and the operand go unevaluated.
func (o *orderer) measured(e ast.Expr) ast.Expr {
	t := o.typeOf(e)
	if o.holding[e] && (is[*types.Array](t) || is[*types.Pointer](t) && !isTypeParam(t)) { // gc crashes if After is given the latter
		return o.typed(o.CallRuntime("After", o.expr(e, false)), t)
	}
	return o.expr(e, false)
}

func (o *orderer) arguments(c *ast.CallExpr, more bool) {
	if callee := o.dynamicCallee(c); callee != nil && o.callsOrReceives(*callee) { // gc then finishes it first
		*callee = o.settle(o.expr(*callee, true))
	} else if method, ok := ast.Unparen(c.Fun).(*ast.SelectorExpr); ok && o.bindsDictionary(method) { // it is called, not bound
		o.operands(method, more || o.anyHolds(c.Args))
	} else {
		c.Fun = o.expr(c.Fun, more || o.anyHolds(c.Args))
	}
	o.values(&c.Args, more, func(i int) types.Type { return o.parameterType(c, i) })
}

// parameterType returns the type that c's argument i is converted to, if known.
func (fn *function) parameterType(c *ast.CallExpr, i int) types.Type {
	switch sig := rules.Signature(fn.typeOf(c.Fun)); {
	case fn.info.Types[c.Fun].IsType():
		return fn.typeOf(c)
	case sig == nil:
		return nil
	case sig.Variadic() && i >= sig.Params().Len()-1:
		if rest, ok := sig.Params().At(sig.Params().Len() - 1).Type().(*types.Slice); ok && !c.Ellipsis.IsValid() {
			return rest.Elem()
		}
		return nil
	default:
		return sig.Params().At(i).Type()
	}
}

// dynamicCallee returns the func value or the interface through which c calls, or nil.
func (o *orderer) dynamicCallee(c *ast.CallExpr) *ast.Expr {
	if o.callsValue(c) && !o.isInert(c.Fun) {
		return &c.Fun
	}
	method, _ := ast.Unparen(c.Fun).(*ast.SelectorExpr)
	if sel := o.info.Selections[method]; sel != nil && sel.Kind() == types.MethodVal && !isTypeParam(sel.Recv()) &&
		types.IsInterface(sel.Obj().(*types.Func).Signature().Recv().Type()) {
		return &method.X
	}
	return nil
}

// callsOrReceives reports whether e has a receive or a call, other than of new, in it.
func (o *orderer) callsOrReceives(e ast.Expr) (found bool) {
	inspectOwn(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			if o.isInert(n) {
				return false
			}
			found = found || !o.info.Types[n.Fun].IsType() && o.builtin(n) != "new"
		case *ast.UnaryExpr:
			found = found || n.Op == token.ARROW
		}
		return !found
	})
	return found
}

func (o *orderer) shortCircuit(e *ast.BinaryExpr) ast.Expr {
	v := o.newVar("_t", o.typeOf(e))
	o.emit(o.define(v, o.expr(e.X, false)))
	cond := ast.Expr(o.Mention(v))
	if e.Op == token.LOR {
		cond = gotext.Not(cond)
	}
	o.emit(gotext.If(cond, o.collect(func() { o.emit(gotext.Assign(o.Mention(v), o.expr(e.Y, false))) })...))
	return o.Mention(v)
}

func (o *orderer) binary(e *ast.BinaryExpr, more bool) {
	left, right := o.forComparison(e, e.X), o.forComparison(e, e.Y)
	if o.sequence(more, operand{e: &e.X}, operand{e: &e.Y}); more {
		o.applyCopyRule(&e.X, left)
		o.applyCopyRule(&e.Y, right)
	}
}

func (o *orderer) index(e *ast.IndexExpr, more bool) {
	if m, isMap := under(o.typeOf(e.X)).(*types.Map); isMap {
		e.X = o.expr(e.X, more || o.holding[e.Index])
		o.mapKey(&e.Index, m, more)
	} else {
		o.sequence(more, operand{e: &e.X}, operand{e: &e.Index})
	}
}

func (o *orderer) mapKey(key *ast.Expr, m *types.Map, more bool) {
	rule := o.forKey(*key, m)
	if o.sequence(more, operand{key, m.Key()}); more {
		o.applyCopyRule(key, rule)
	}
}

// slice orders a slice expression, whose bounds are evaluated one after the other.
func (o *orderer) slice(e *ast.SliceExpr) {
	e.X = o.expr(e.X, o.holding[e.Low] || o.holding[e.High] || o.holding[e.Max])
	bounds := []*ast.Expr{&e.Low, &e.High, &e.Max}
	for i, bound := range bounds {
		more := slices.ContainsFunc(bounds[i+1:], func(later *ast.Expr) bool { return o.holding[*later] })
		// A boxed bound is read after all the calls to its right, and box has left those round an await to this pass.
		more = more || o.holding[*bound] && slices.ContainsFunc(bounds[:i], func(earlier *ast.Expr) bool { return o.boxReads[ast.Unparen(*earlier)] })
		if *bound = o.expr(*bound, more); more && *bound != nil && !o.isCheap(*bound) {
			*bound = o.temp(*bound)
		}
	}
}

// isCheap reports whether the source has a plain variable or a constant for e.
func (fn *function) isCheap(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return fn.boxReads[e]
	case *ast.Ident:
		return true
	case *ast.SelectorExpr:
		return fn.info.Selections[e] == nil
	}
	return fn.isInert(e)
}

func (o *orderer) literalType(lit *ast.CompositeLit) types.Type {
	if p, ok := under(o.typeOf(lit)).(*types.Pointer); ok { // &T is elided
		return under(p.Elem())
	}
	return under(o.typeOf(lit))
}

func (o *orderer) isMapLiteral(lit *ast.CompositeLit) bool { return is[*types.Map](o.literalType(lit)) }

// elements returns a literal's operands in source order.
func (o *orderer) elements(lit *ast.CompositeLit) (list []operand) {
	for i := range lit.Elts {
		value := &lit.Elts[i]
		pair, keyed := (*value).(*ast.KeyValueExpr)
		if keyed {
			value = &pair.Value
		}
		switch t := o.literalType(lit).(type) {
		case *types.Map:
			list = append(list, operand{&pair.Key, t.Key()}, operand{value, t.Elem()})
		case *types.Struct:
			if keyed {
				list = append(list, operand{value, o.typeOf(pair.Key)})
			} else {
				list = append(list, operand{value, t.Field(i).Type()})
			}
		case interface{ Elem() types.Type }:
			list = append(list, operand{value, t.Elem()})
		}
	}
	return list
}

func (o *orderer) mapLiteral(lit *ast.CompositeLit, more bool) ast.Expr {
	if o.mapEntries(lit, more && lit.Type == nil); more && lit.Type != nil {
		return o.temp(lit)
	}
	return lit
}

// mapEntries orders a map literal, each entry of which gc finishes before it starts the next.
func (o *orderer) mapEntries(lit *ast.CompositeLit, more bool) {
	elements := o.elements(lit)
	last := o.lastAwait(elements)
	for i := 0; i < len(elements); i += 2 {
		entry, later := elements[i:i+2], more || last >= i+2 || o.late != nil
		o.mapKey(entry[0].e, o.literalType(lit).(*types.Map), later || o.holding[*entry[1].e])
		if o.sequence(later, entry[1]); later || o.late != nil { // an entry is a statement of its own, so its late reads end here
			*entry[0].e, *entry[1].e = o.settle(*entry[0].e), o.settle(*entry[1].e)
		}
	}
}

// convertsBytes reports whether a map key is, or has as an element, string(bytes).
func (o *orderer) convertsBytes(key ast.Expr) bool {
	switch key := ast.Unparen(key).(type) {
	case *ast.CallExpr:
		if !o.info.Types[key.Fun].IsType() || !isBasic(o.typeOf(key), types.IsString) {
			return false
		}
		from, ok := under(o.typeOf(key.Args[0])).(*types.Slice)
		return ok && isKind(from.Elem(), types.Byte)
	case *ast.CompositeLit:
		return slices.ContainsFunc(o.elements(key), func(x operand) bool { return o.convertsBytes(*x.e) })
	}
	return false
}
