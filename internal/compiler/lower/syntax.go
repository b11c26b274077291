package lower

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
)

func isBlank(e ast.Expr) bool {
	id, ok := ast.Unparen(e).(*ast.Ident)
	return e == nil || ok && id.Name == "_"
}

// inspectOwn is ast.Inspect that stays out of function literals.
func inspectOwn(root ast.Node, visit func(ast.Node) bool) {
	ast.Inspect(root, func(n ast.Node) bool {
		_, literal := n.(*ast.FuncLit)
		return n != nil && !literal && visit(n)
	})
}

// replaceStmts replaces each statement in a list within root, inner ones first,
// by what replace returns for it. Function literals are left alone.
func replaceStmts(root ast.Node, replace func(ast.Stmt) []ast.Stmt) {
	var lists []*[]ast.Stmt
	inspectStmts(root, func(n ast.Node) {
		switch n := n.(type) {
		case *ast.BlockStmt:
			lists = append(lists, &n.List)
		case *ast.CaseClause, *ast.CommClause:
			lists = append(lists, gotext.ClauseBody(n.(ast.Stmt)))
		}
	})
	for _, list := range slices.Backward(lists) {
		var out []ast.Stmt
		for _, s := range *list {
			inner := &s
			for l, ok := s.(*ast.LabeledStmt); ok; l, ok = l.Stmt.(*ast.LabeledStmt) {
				inner = &l.Stmt
			}
			if with := replace(*inner); len(with) == 0 {
				*inner = &ast.EmptyStmt{}
				if _, labeled := s.(*ast.LabeledStmt); labeled {
					out = append(out, s)
				}
			} else {
				*inner = with[0]
				out = append(append(out, s), with[1:]...)
			}
		}
		*list = out
	}
}

// inspectStmts is ast.Inspect that stays out of expressions.
func inspectStmts(root ast.Node, visit func(ast.Node)) {
	ast.Inspect(root, func(n ast.Node) bool {
		if _, isExpr := n.(ast.Expr); n == nil || isExpr {
			return false
		}
		visit(n)
		return true
	})
}

// declaredNames returns the left side of a declaration of variables, or nil.
func declaredNames(n ast.Node) (names []ast.Expr) {
	if s, ok := n.(*ast.AssignStmt); ok && s.Tok == token.DEFINE {
		return s.Lhs
	}
	if spec := varSpec(n); spec != nil {
		for _, id := range spec.Names {
			names = append(names, id)
		}
	}
	return names
}

// varSpec returns the only specification of a var declaration, or nil.
func varSpec(n ast.Node) *ast.ValueSpec {
	if s, ok := n.(*ast.DeclStmt); ok {
		if decl := s.Decl.(*ast.GenDecl); decl.Tok == token.VAR && len(decl.Specs) == 1 {
			return decl.Specs[0].(*ast.ValueSpec)
		}
	}
	return nil
}

// leaves reports whether s is sure to end in a jump or a return.
func leaves(s ast.Stmt) bool {
	switch s := s.(type) {
	case *ast.BlockStmt:
		return len(s.List) > 0 && leaves(s.List[len(s.List)-1])
	case *ast.BranchStmt, *ast.ReturnStmt:
		return true
	}
	return false
}

// eachBranch visits the branch statements in a list that have a label.
func eachBranch(list []ast.Stmt, visit func(*ast.BranchStmt)) {
	inspectStmts(gotext.Block(list...), func(n ast.Node) {
		if b, ok := n.(*ast.BranchStmt); ok && b.Label != nil {
			visit(b)
		}
	})
}

// withoutIdleJumps drops each goto to the next statement, and the labels that the list
// does not use. Entries are those that other code uses.
func withoutIdleJumps(list []ast.Stmt, entries ...string) (out []ast.Stmt) {
	for i, s := range list {
		if b, ok := s.(*ast.BranchStmt); ok && i+1 < len(list) {
			if name, labeled := isLabel(list[i+1]); labeled && name == b.Label.Name {
				continue
			}
		}
		out = append(out, s)
	}
	used := map[string]bool{}
	eachBranch(out, func(b *ast.BranchStmt) { used[b.Label.Name] = true })
	return slices.DeleteFunc(out, func(s ast.Stmt) bool {
		name, labeled := isLabel(s)
		return labeled && !used[name] && !slices.Contains(entries, name)
	})
}

func all[T any](list []T, test func(T) bool) bool {
	return !slices.ContainsFunc(list, func(v T) bool { return !test(v) })
}
