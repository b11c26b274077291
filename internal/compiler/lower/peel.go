package lower

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
)

// A peeler keeps a resumption from jumping into the middle of a loop. The rest of the
// interrupted iteration runs in a copy, which then enters the loop at its head:
//
//	                                      goto _enter
//	                             _state0: i++
//	                             _enter:
//	_loop:   if !(i < n) { … }   _loop:   if !(i < n) { … }
//	         f(await); …    =>            f(await); …
//	_state0: i++                          i++
//	         goto _loop                   goto _loop
//
// If one loop has two entries, gc optimizes no loop in the function, and spills even the
// variables that do not change in each iteration. The label _enter is where those
// meet their restored values, so it must be apart from the head.
type peeler struct {
	*function
	states map[string]*state // by label
	budget int               // how many more nodes may be copied
}

// How many nodes of a function may be copied. A loop that awaits gains a fixed number of instructions
// in each iteration, which matters only if it is short. One without an await may gain a sixth.
const (
	maxPeeled         = 300
	maxPeeledWithLoop = 1000
)

func newPeeler(fn *live) *peeler {
	p := &peeler{function: fn.function, states: map[string]*state{}, budget: maxPeeled}
	for _, st := range fn.states {
		if st.call != nil {
			p.states[st.label] = st
		}
	}
	inspectStmts(fn.body, func(n ast.Node) {
		if isLoop(n) {
			p.budget = maxPeeledWithLoop
		}
	})
	return p
}

// lastJumps returns, for each label, the index of the last statement that has a branch to it.
func lastJumps(list []ast.Stmt) map[string]int {
	last := map[string]int{}
	for i := range list {
		eachBranch(list[i:i+1], func(b *ast.BranchStmt) { last[b.Label.Name] = i })
	}
	return last
}

// peelLoops takes the statements of a region, which declare nothing.
func (p *peeler) peelLoops(list []ast.Stmt) (out []ast.Stmt) {
	last := lastJumps(list)
	for i := 0; i < len(list); i++ {
		if head, labeled := isLabel(list[i]); labeled && last[head] > i && leaves(list[last[head]]) {
			out, i = append(out, p.peel(list[i:last[head]+1])...), last[head]
		} else {
			out = append(out, list[i])
		}
	}
	return out
}

func (p *peeler) isState(s ast.Stmt) bool {
	name, labeled := isLabel(s)
	return labeled && p.states[name] != nil
}

// peel takes a loop from its head to its last jump back, and moves the states' labels to a copy.
func (p *peeler) peel(loop []ast.Stmt) []ast.Stmt {
	first := slices.IndexFunc(loop, p.isState)
	if first < 0 {
		return loop
	}
	last := lastJumps(loop)
	start := 1 + slices.IndexFunc(loop[1:], func(s ast.Stmt) bool { // an inner loop round that state is needed whole
		name, labeled := isLabel(s)
		return s == loop[first] || labeled && last[name] > first
	})
	if !p.mayCopy(loop[start:]) {
		return loop
	}
	rest := gotext.Copy(gotext.Block(loop[start:]...), p.info, p.info)

	head, _ := isLabel(loop[0])
	enter := p.Fresh("_enter")
	renamed, entries := map[string]string{head: enter}, []string{enter}
	inspectStmts(rest, func(n ast.Node) {
		l, ok := n.(*ast.LabeledStmt)
		if !ok || isBlank(l.Label) { // under any other name it would be unused
			return
		}
		name := l.Label.Name
		if st := p.states[name]; st != nil { // generated code that follows is on the await's line
			l.Label.NamePos, entries = cmp.Or(st.call.Rparen, st.pos), append(entries, name)
		} else {
			renamed[name] = p.Fresh(name + "_")
			l.Label.Name = renamed[name]
		}
	})
	eachBranch(rest.List, func(b *ast.BranchStmt) { b.Label.Name = cmp.Or(renamed[b.Label.Name], b.Label.Name) })
	resumed := withoutIdleJumps(append(p.peelLoops(rest.List), gotext.Label(enter)), entries...)
	return slices.Concat([]ast.Stmt{gotext.Goto(enter)}, resumed, p.rotate(slices.DeleteFunc(slices.Clone(loop), p.isState)))
}

// rotate enters a loop after its condition, through a copy of that. gc would otherwise
// load variables into registers for the condition's block, only for the await to drop them.
func (p *peeler) rotate(loop []ast.Stmt) []ast.Stmt {
	first, rest := loop[1], loop[2:]
	if stretch, ok := first.(*ast.BlockStmt); ok && len(stretch.List) > 0 {
		first, rest = stretch.List[0], slices.Insert(slices.Clone(rest), 0, ast.Stmt(gotext.Block(stretch.List[1:]...)))
	}
	test, ok := first.(*ast.IfStmt)
	if !ok || test.Else != nil || len(test.Body.List) != 1 || !jumpsOutOf(loop, test.Body.List[0]) || !p.mayCopy([]ast.Stmt{test}) {
		return loop
	}
	body := p.Fresh("_body")
	return append([]ast.Stmt{gotext.Copy(test, p.info, p.info), gotext.Goto(body), loop[0], test, gotext.Label(body)}, rest...)
}

func jumpsOutOf(loop []ast.Stmt, s ast.Stmt) bool {
	b, ok := s.(*ast.BranchStmt)
	out := ok && b.Tok == token.GOTO
	inspectStmts(gotext.Block(loop...), func(n ast.Node) {
		if l, ok := n.(*ast.LabeledStmt); ok && out {
			out = l.Label.Name != b.Label.Name
		}
	})
	return out
}

// mayCopy takes the size of list from the budget. It refuses a local type, whose copy would be
// another type, and whatever gc makes a numbered function of, since tracebacks show the number.
func (p *peeler) mayCopy(list []ast.Stmt) bool {
	size := 0
	for n := range ast.Preorder(gotext.Block(list...)) {
		size++
		switch n := n.(type) {
		case *ast.FuncLit, *ast.GoStmt, *ast.DeferStmt:
			return false
		case *ast.GenDecl: // a constant too, which may begin a region
			if n.Tok != token.VAR {
				return false
			}
		case *ast.RangeStmt:
			if is[*types.Signature](p.typeOf(n.X)) {
				return false
			}
		}
	}
	if size > p.budget {
		return false
	}
	p.budget -= size
	return true
}
