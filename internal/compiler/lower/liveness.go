package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/container/intsets"
	"golang.org/x/tools/go/cfg"
)

// liveness finds what each await has to save: the hoisted variables that may be
// read after it before they are assigned. Nothing else is kept from the collector.
//
//	b := load(); use(b); n := 1
//	async.Yield(await) // saves n
//	return n
func liveness(fn boxed) (live, error) {
	out := live{function: fn.function, approach: fn.approach, ending: fn.ending, layout: fn.layout, places: fn.places}
	if len(fn.states) == 0 {
		return out, nil
	}
	flow := analyze(fn, spilled{})
	if out.spilled = flow.spill(); out.heapVars != nil {
		flow = analyze(fn, out.spilled)
	}
	out.graph, out.saved = flow.graph, fn.vars.inSets(flow.live)
	if fn.isLong() {
		out.mergedInto = flow.merge()
	}
	return out, nil
}

// A live is a function after liveness.
type live struct {
	*function
	approach
	ending
	layout
	places
	spilled
	graph      *cfg.CFG
	saved      [][]*types.Var            // by state
	mergedInto map[*types.Var]*types.Var // for a variable that has been merged into another, that one
}

// A step is a node of the control-flow graph, reduced to what it does to hoisted variables.
type step struct {
	reads, sets []int
	readsAfter  []int // when its await is resumed
	state       *state
}

// A flow is the result of the analysis.
type flow struct {
	boxed
	spilled
	graph *cfg.CFG
	steps [][]step         // by block
	in    []intsets.Sparse // by block: what is live at its start
	live  []intsets.Sparse // by state
	atEnd []intsets.Sparse // by state: what stays live whatever follows, as for the deferred calls pending there
}

func analyze(fn boxed, moved spilled) *flow {
	f := &flow{boxed: fn, spilled: moved, live: make([]intsets.Sparse, len(fn.states)), atEnd: make([]intsets.Sparse, len(fn.states))}
	f.graph = cfg.New(fn.body, func(c *ast.CallExpr) bool { return fn.builtin(c) != "panic" })
	f.findDeferredReads()
	f.findSteps()
	if fn.Unoptimized {
		f.keepForDebugger()
	}
	if moved.heapVars != nil {
		for i := range f.atEnd {
			f.atEnd[i].Insert(fn.vars.index[moved.heapVars])
		}
	}

	f.in = make([]intsets.Sparse, len(f.graph.Blocks))
	order := postorder(f.graph)
	for changed := true; changed; {
		changed = false
		for _, b := range order {
			var live intsets.Sparse
			for _, next := range b.Succs {
				live.UnionWith(&f.in[next.Index])
			}
			for _, s := range slices.Backward(f.steps[b.Index]) {
				f.undo(s, &live)
			}
			changed = f.in[b.Index].UnionWith(&live) || changed
		}
	}
	if exit := fn.states[len(fn.states)-1]; exit.call == nil {
		f.live[exit.number].Copy(&f.atEnd[exit.number])
	}
	return f
}

// undo changes what is live after s to what is live before it.
func (f *flow) undo(s step, live *intsets.Sparse) {
	for _, i := range s.sets {
		live.Remove(i)
	}
	if s.state != nil {
		live.UnionWith(&f.atEnd[s.state.number])
		for _, i := range s.readsAfter {
			live.Insert(i)
		}
		f.live[s.state.number].Copy(live)
	}
	for _, i := range s.reads {
		live.Insert(i)
	}
}

func postorder(graph *cfg.CFG) (order []*cfg.Block) {
	seen := make([]bool, len(graph.Blocks))
	var visit func(b *cfg.Block)
	visit = func(b *cfg.Block) {
		if !seen[b.Index] {
			seen[b.Index] = true
			for _, next := range b.Succs {
				visit(next)
			}
			order = append(order, b)
		}
	}
	visit(graph.Blocks[0])
	return order
}

// findDeferredReads accounts for the function's end, which a panic can reach from anywhere.
func (f *flow) findDeferredReads() {
	if !f.defers.managed {
		return
	}
	var reads intsets.Sparse
	insert := func(list ...int) {
		for _, i := range list {
			reads.Insert(i)
		}
	}
	insert(f.vars.index[f.pending])
	for _, v := range f.results {
		if v.Name() != "" && v.Name() != "_" { // the others are zero until a return
			insert(f.resultPlaces(v)...)
		}
	}
	var walk func(r *region)
	walk = func(r *region) {
		for _, s := range r.block.List {
			insert(f.siteReads(s)...)
			if st := f.stateOf[s]; st != nil {
				f.atEnd[st.number].Copy(&reads)
			} else if inner := f.regions[s]; inner != nil {
				walk(inner)
			}
		}
	}
	walk(f.top)
	if f.defers.awaits { // otherwise only a panic or Goexit reaches the last state, and nothing is returned
		insert(f.resultPlaces(f.results...)...)
	}
	f.atEnd[len(f.states)-1].Copy(&reads)
}

// siteReads returns what the call that s makes pending will read.
func (f *flow) siteReads(s ast.Node) []int {
	for _, site := range f.sites {
		if site.setBit == s {
			return f.readsOf(site.call, nil)
		}
	}
	return nil
}

// resultPlaces returns the variables that hold the values of vars at the function's end.
func (f *flow) resultPlaces(vars ...*types.Var) (list []int) {
	for _, v := range vars {
		if f.boxes[v] != nil && f.defers.managed {
			v = f.boxes[v]
		}
		if f.canSave(v) {
			list = append(list, f.vars.index[v])
		}
	}
	return list
}

func (f *flow) findSteps() {
	// The graph has all of a select's communications before it, as if each happened.
	uncertain := map[ast.Node]bool{}
	inspectStmts(f.body, func(n ast.Node) {
		if c, ok := n.(*ast.CommClause); ok {
			uncertain[c.Comm] = true
		}
	})
	f.steps = make([][]step, len(f.graph.Blocks))
	for _, b := range f.graph.Blocks {
		for _, n := range b.Nodes {
			var s step
			var skip []ast.Expr
			switch n := n.(type) {
			case *ast.AssignStmt:
				if n.Tok == token.ASSIGN && !uncertain[n] {
					skip = n.Lhs
				}
				s.state, s.reads = f.stateOf[n], f.siteReads(n)
			case *ast.ExprStmt:
				s.state = f.stateOf[n]
			case *ast.DeferStmt:
				s.reads = f.resultPlaces(f.results...)
			case *ast.ReturnStmt:
				if len(n.Results) == 0 {
					s.reads = f.resultPlaces(f.results...)
				}
			}
			for _, e := range skip {
				if v := f.varOf(e); f.canSave(v) {
					s.sets = append(s.sets, f.vars.index[v])
				} else if s.state != nil { // a box
					s.readsAfter = append(s.readsAfter, f.readsOf(e, nil)...)
				}
			}
			s.reads = append(s.reads, f.readsOf(n, skip)...)
			f.steps[b.Index] = append(f.steps[b.Index], s)
		}
	}
}

func (f *flow) canSave(v *types.Var) bool {
	return f.storage[v] != inBlock && f.fields[v] == nil && v != f.token()
}

// readsOf returns the hoisted variables that n mentions, other than as a whole target.
func (f *flow) readsOf(root ast.Node, targets []ast.Expr) (reads []int) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			if v := f.varOf(n); f.canSave(v) && !slices.Contains(targets, ast.Expr(n)) {
				reads = append(reads, f.vars.index[v])
			}
		case *ast.CallExpr:
			return f.info.Types[n].Value == nil && !f.forTypeOnly[n]
		}
		return true
	})
	return reads
}
