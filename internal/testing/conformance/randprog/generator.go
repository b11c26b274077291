package randprog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
)

type generator struct {
	rand          *rand.Rand
	name          string
	self          string   // how the function calls itself
	preamble      []string // declarations that the function starts with
	hasTail       bool     // the declared function has the shape of tails.go
	directives    bool     // statements may have line directives
	usedTypeNames []string // the names most worth shadowing
	budget        int      // statements left
	depth         int      // how much deeper an expression may nest
	ids           int
	scope
}

// A scope is what the code being written can refer to.
type scope struct {
	vars       []variable // outermost first
	own        int        // vars[own:] belong to the innermost block
	params     int        // vars[params:] belong to the innermost function
	body       int        // vars[body:] follow the signature of the innermost function
	kinds      []*kind    // those that the function has added
	async      bool
	results    string // a key of returns
	resultKind string // for "typed" results
	jumps      []string
	phase      phase
	nearMiss   []string // the template of a statement that rules a tail out, if any
}

// A variable with no kind is a type or a constant.
type variable struct{ name, kind string }

// ownNames is the index in vars of the first name that shadows what templates mean by it.
// Before it stands T.
const ownNames = 1

// kindNames says which kinds U, V, K and E stand for.
type kindNames map[string]string

func (bound kindNames) resolve(name string) string {
	if kind := bound[name]; kind != "" {
		return kind
	}
	return name
}

// A filling is one use of a template.
type filling struct {
	declared []variable
	visible  int    // how many of those are in scope
	same     string // the variable that $variable or $local last chose
	label    string
	assigned []string // the variables that $redeclared has chosen
}

var (
	holes   = regexp.MustCompile(`\$(\w+)(?::(\w+))?`)
	tokens  = regexp.MustCompile(`\$\w+(?::\w+)?|\.*\w+`) // a selected name keeps its dot, since nothing shadows it
	newName = regexp.MustCompile(`\bN\b`)

	tokenCache sync.Map
)

func tokensOf(template string) []string {
	cached, ok := tokenCache.Load(template)
	if !ok {
		cached, _ = tokenCache.LoadOrStore(template, tokens.FindAllString(strings.ReplaceAll(template, "...", " "), -1))
	}
	return cached.([]string)
}

func pick[T any](g *generator, from []T) T { return from[g.rand.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.rand.IntN(n) == 0 }

func (g *generator) id() string {
	g.ids++
	return fmt.Sprint(g.ids)
}

// kind returns the kind of that name, or nil.
func (g *generator) kind(name string) *kind {
	for _, from := range [][]*kind{kinds, g.kinds} {
		if i := slices.IndexFunc(from, func(k *kind) bool { return k.name == name }); i >= 0 {
			return from[i]
		}
	}
	return nil
}

// addedKind returns one of the kinds that the function has added, or nil. The more of
// them are in scope, the less often it is nil.
func (g *generator) addedKind() *kind {
	if i := g.rand.IntN(len(g.kinds) + 2); i < len(g.kinds) && !g.kinds[i].incomplete && (g.kinds[i].elem != "" || g.oneIn(8)) {
		return g.kinds[i]
	}
	return nil
}

// anyKindName favors the added kinds, and then the first ones, which have the most forms.
func (g *generator) anyKindName() string {
	if k := g.addedKind(); k != nil {
		return k.name
	}
	return kinds[min(g.rand.IntN(len(kinds)), g.rand.IntN(2*len(kinds)))].name
}

// choose fills in one of the templates that are legal here, and returns "" if there is none.
// It chooses U and V unless they are given.
func (g *generator) choose(templates []string, given kindNames) string {
	bound := kindNames{"U": g.anyKindName(), "V": g.anyKindName()}
	maps.Copy(bound, given)
	for _, i := range g.rand.Perm(len(templates)) {
		if g.legal(templates[i], bound) {
			return g.fill(templates[i], bound)
		}
	}
	return ""
}

// signatureWords are the names that a function literal's signature may need.
var signatureWords = []string{"int", "string", "any", "error", "async"}

func (g *generator) legal(template string, bound kindNames) bool {
	return !slices.ContainsFunc(tokensOf(template), func(token string) bool {
		name, arg, _ := strings.Cut(token, ":")
		switch name {
		case "await", "$awaited", "$recur":
			return !g.async
		case "$jump":
			return len(g.jumps) == 0
		case "$local":
			return g.local() == ""
		case "$plain", "$literal":
			return g.shadows(ownNames, signatureWords...)
		case "$type", "$through":
			k := g.kind(bound.resolve(arg))
			return k.spelling == "" || g.shadows(max(k.since, ownNames), tokensOf(k.spelling)...) ||
				name == "$through" && (k.blocks || g.shadows(ownNames, "async"))
		}
		return g.shadows(ownNames, token)
	})
}

// shadows reports whether one of the names is declared in vars[since:].
func (g *generator) shadows(since int, names ...string) bool {
	return slices.ContainsFunc(g.vars[since:], func(v variable) bool { return slices.Contains(names, v.name) })
}

// wordsOf returns the names that a template needs, and so must not declare.
func (g *generator) wordsOf(template string, bound kindNames) []string {
	words := slices.Clip(tokensOf(template))
	for _, token := range words {
		switch name, arg, _ := strings.Cut(token, ":"); name {
		case "$plain", "$literal":
			words = append(words, signatureWords...)
		case "$type", "$through":
			words = append(append(words, "async"), tokensOf(g.kind(bound.resolve(arg)).spelling)...)
		}
	}
	return words
}

func (g *generator) fill(template string, bound kindNames) string {
	f := new(filling)
	text := holes.ReplaceAllStringFunc(template, func(hole string) string {
		name, arg, _ := strings.Cut(hole[1:], ":")
		if name == "new" {
			return g.declare(f, bound.resolve(arg), g.wordsOf(template, bound))
		}
		return g.hole(f, bound.resolve(name), bound.resolve(arg))
	})
	if strings.Count(text, f.label+"\n") == 0 { // Go refuses a label that nothing jumps to
		text = strings.TrimPrefix(text, f.label+":")
	}
	return text
}

func (g *generator) hole(f *filling, name, arg string) string {
	switch name {
	case "id":
		return g.id()
	case "name":
		return g.name
	case "newtype":
		return g.newKind()
	case "type":
		return g.kind(arg).spelling
	case "global":
		return g.kind(arg).global
	case "variable":
		f.same = g.variable(arg)
		return f.same
	case "same":
		return f.same
	case "local": // an int that := would assign to
		f.same = g.local()
		return f.same
	case "redeclared":
		return g.redeclared(f, arg)
	case "place":
		return g.place(arg)
	case "varying": // an int that is no constant
		return g.choose([]string{"$variable:int", "aw(await, $id, $int)", "tr($id, $int)", "$place:int"}, nil)
	case "awaited":
		return g.choose(awaitedInts, nil)
	case "lateread":
		return g.choose(lateReads, nil)
	case "iterate":
		return g.choose(lateReadLoops, nil)
	case "ok":
		if arg == "int" && !g.oneIn(4) {
			return g.choose(intsWithOK, nil)
		}
		if g.kind(arg).blocks { // the others can give the zero value
			return g.choose([]string{"map[bool]$type:U{true: $U}[true]", "(<-sent($U))"}, kindNames{"U": arg})
		}
		return g.choose(withOK, kindNames{"U": arg})
	case "simple":
		return g.choose(headerStatements, nil)
	case "fault":
		return g.choose(faults, nil)
	case "plain", "literal": // a function literal, ordinary or async
		return "func" + g.function(name == "literal", "int", "", arg)
	case "through": // an async literal that takes and returns the kind
		return "func" + g.function(true, arg, "", "typed")
	case "recur":
		return g.self + "(await, " + g.value("int") + ", t0)"
	case "return":
		return g.returnStatement()
	case "jump":
		return pick(g, g.jumps) + "\n"

	case "visible": // brings what $new declared into scope, as do the next two
		g.reveal(f)
		return ""
	case "last":
		g.reveal(f)
		return f.declared[len(f.declared)-1].name
	case "use":
		g.reveal(f)
		var uses []string
		for _, v := range f.declared {
			uses = append(uses, "_ = "+v.name)
		}
		return strings.Join(uses, "\n")

	case "label":
		f.label = "L" + g.id()
		return f.label + ":"
	case "target": // a label that goto may name until $arrived
		if f.label == "" {
			g.hole(f, "label", "")
			g.jumps = append(slices.Clip(g.jumps), "goto "+f.label)
		}
		return f.label
	case "arrived":
		g.jumps = g.jumps[:len(g.jumps)-1]
		return ""
	case "block":
		return g.block()
	case "case":
		return g.block("break", "break "+f.label)
	case "loop":
		return "burn()\n" + g.block("break", "continue", "break "+f.label, "continue "+f.label)
	}
	if text, ok := g.tailHole(f, name, arg); ok {
		return text
	}
	return g.value(name)
}

func (g *generator) declare(f *filling, kind string, taken []string) string {
	for _, v := range f.declared {
		taken = append(taken, v.name)
	}
	from := names[:6]
	switch {
	case len(g.usedTypeNames) > 0 && g.oneIn(2):
		from = g.usedTypeNames
	case g.oneIn(3):
		from = names
	case g.oneIn(20):
		from = typeNames
	}
	name := g.freeName(pick(g, from), taken)
	f.declared = append(f.declared, variable{name, kind})
	return name
}

// freeName returns name if the innermost block may declare it, and otherwise a new one.
func (g *generator) freeName(name string, taken []string) string {
	if slices.Contains(taken, name) || g.shadows(g.own, name) {
		return "n" + g.id()
	}
	return name
}

func (g *generator) reveal(f *filling) {
	g.vars = append(slices.Clip(g.vars), f.declared[f.visible:]...)
	f.visible = len(f.declared)
}

// inScope returns the variables that nothing shadows, innermost first.
func (g *generator) inScope() (visible []variable) {
	for _, v := range slices.Backward(g.vars) {
		if !slices.ContainsFunc(visible, func(w variable) bool { return w.name == v.name }) {
			visible = append(visible, v)
		}
	}
	return slices.DeleteFunc(visible, func(v variable) bool { return v.kind == "" })
}

func (g *generator) variable(kind string) string {
	matching := slices.DeleteFunc(g.inScope(), func(v variable) bool { return v.kind != kind })
	if len(matching) == 0 || g.oneIn(4) {
		return g.kind(kind).global
	}
	return pick(g, matching).name
}

func (g *generator) local() string {
	if own := g.vars[g.own:]; len(own) > 0 && own[len(own)-1].kind == "int" {
		return own[len(own)-1].name
	}
	return ""
}

// signature returns the parameters and results that := would assign to: none in an inner block.
func (g *generator) signature() []variable {
	return g.vars[min(max(g.own, ownNames), g.body):g.body]
}

// mayBeLarge reports whether v is of a kind that the function has added. The fixed kinds are small.
func (g *generator) mayBeLarge(v variable) bool { return g.kind(v.kind).elem != "" }

// redeclared returns a variable of the signature that the filling has not assigned yet, or a blank.
func (g *generator) redeclared(f *filling, kind string) string {
	signature := g.signature()
	for _, i := range g.rand.Perm(len(signature)) {
		if v := signature[i]; v.kind == kind && !slices.Contains(f.assigned, v.name) {
			f.assigned = append(f.assigned, v.name)
			return v.name
		}
	}
	return "_"
}

// redeclaration writes a := that assigns variables of the signature. A loop often follows,
// since only a function that awaits often is lowered differently for a large signature.
func (g *generator) redeclaration() string {
	signature := g.signature()
	first := pick(g, signature)
	if i := slices.IndexFunc(signature, g.mayBeLarge); i >= 0 && g.oneIn(2) {
		first = signature[i]
	}
	text := g.choose(redeclarations, kindNames{"U": first.kind, "E": pick(g, signature).kind})
	if g.oneIn(2) {
		text += "\n" + g.choose(list("for range 2 {\npause(await)\n}"), nil)
	}
	return text
}

func (g *generator) value(kind string) string {
	k, text := g.kind(kind), ""
	switch whole := g.addedKind(); {
	case g.depth > 0 && whole != nil && kind == "int" && len(whole.ints) > 0 && g.oneIn(2):
		text = g.nested(whole.ints, whole.bindings())
	case g.depth > 0 && whole != nil && kind == whole.elem && g.oneIn(2):
		text = g.nested(whole.parts, whole.bindings())
	case g.depth > 0 && g.oneIn(3):
		text = g.nested(anyKind, kindNames{"U": kind})
	case g.depth > 0 && !g.oneIn(3):
		text = g.nested(k.composed, k.bindings())
	case g.async && g.oneIn(4):
		text = g.fill("aw(await, $id, $variable:U)", kindNames{"U": kind})
	case g.oneIn(5):
		text = g.nested(k.leaves, k.bindings())
	}
	if text == "" {
		return g.variable(kind)
	}
	return text
}

func (g *generator) place(kind string) string {
	text := ""
	switch whole := g.addedKind(); {
	case g.depth > 0 && whole != nil && kind == whole.elem && g.oneIn(2):
		text = g.nested(whole.partPlaces, whole.bindings())
	case g.depth > 0 && !g.oneIn(3):
		text = g.nested(g.kind(kind).places, nil)
	}
	if text == "" {
		return g.variable(kind)
	}
	return text
}

func (g *generator) nested(templates []string, bound kindNames) string {
	g.depth--
	defer func() { g.depth++ }()
	return g.choose(templates, bound)
}

// function writes a signature and a body. A "typed" result is of the parameter's kind.
func (g *generator) function(async bool, paramKind, moreParams, results string) string {
	outer := g.scope
	defer func() { g.scope = outer }()
	g.scope = scope{vars: slices.Clip(g.vars), own: len(g.vars), params: len(g.vars), kinds: g.kinds, async: async, results: results, resultKind: paramKind}
	if moreParams != "" { // the declared function, whose block T and t0 belong to
		g.own, g.params = 0, ownNames
	}
	if moreParams != "" && g.hasTail || moreParams == "" && async && g.oneIn(6) {
		g.beginTailShape()
	}
	resultList := resultLists[results]
	params := g.fill("$new:U $type:U$visible", kindNames{"U": paramKind}) + moreParams
	if async {
		params = "await async.Await, " + params
	}
	switch {
	case results == "named":
		g.vars = append(g.vars, variable{"r1", "int"}, variable{"r2", "string"})
	case results == "generic":
		resultList = "(int, " + g.kind("param").spelling + ")"
	case results == "typed" && g.oneIn(2):
		g.vars = append(g.vars, variable{"r3", paramKind})
		resultList = "(r3 " + g.kind(paramKind).spelling + ")"
	case results == "typed":
		resultList = "(" + g.kind(paramKind).spelling + ")"
	}
	g.body = len(g.vars)
	var body string
	preamble := g.preamble
	g.preamble = nil
	for _, template := range preamble {
		if !g.oneIn(4) {
			body += g.choose([]string{template}, nil) + "\n"
		}
	}
	body += g.statements()
	if results != "none" {
		body += "\n" + g.returnStatement()
	}
	return fmt.Sprintf("(%s) %s {\n%s\n}", params, resultList, body)
}

func (g *generator) returnStatement() string {
	templates := returns[g.results]
	if g.phase != anyStatement {
		templates = tailReturns[g.results]
	}
	if g.results == "typed" {
		return g.choose(templates, kindNames{"U": g.resultKind})
	}
	return g.choose(templates, nil)
}

// block writes the inside of a block, from which the given statements can jump too.
func (g *generator) block(jumps ...string) string {
	outer := g.scope
	defer func() { g.scope = outer }()
	g.jumps = slices.Concat(g.jumps, jumps)
	return g.statements()
}

// statements ends by showing some variables, leaving the others dead.
func (g *generator) statements() string {
	switch g.phase {
	case beforeAwait:
		return g.pathToTail()
	case inTail:
		return g.tail()
	case anyStatement:
	}
	var list []string
	for n := 1 + g.rand.IntN(1+g.budget); n > 0 && g.budget > 0; n-- {
		g.budget--
		if g.directives && g.oneIn(2) {
			list = append(list, g.choose(lineDirectives, nil))
		}
		list = append(list, g.statement())
	}
	if s := g.signature(); g.depth > 0 && (slices.ContainsFunc(s, g.mayBeLarge) && g.oneIn(2) || len(s) > 0 && g.oneIn(10)) {
		g.depth-- // its operands may be literals, whose bodies come here too
		list = append(list, g.redeclaration())
		g.depth++
	}
	shown := []string{g.id()}
	for _, v := range g.inScope() {
		if !g.oneIn(4) {
			shown = append(shown, v.name)
		}
	}
	if g.async && g.oneIn(2) {
		list = append(list, g.choose([]string{"async.Yield(await)", "pause(await)"}, nil))
	}
	return strings.Join(append(list, "see("+strings.Join(shown, ", ")+")"), "\n")
}

func (g *generator) statement() string {
	n := g.rand.IntN(20)
	if n == 0 && g.oneIn(2) {
		return g.newKind()
	}
	if n == 1 && len(g.signature()) > 0 {
		return g.redeclaration()
	}
	if n < 5 {
		return g.choose(declarations, nil)
	}
	outer := g.scope
	defer func() { g.scope = outer }()
	g.own = len(g.vars)
	switch k := g.addedKind(); {
	case k != nil && len(k.statements) > 0 && !g.oneIn(4):
		return g.choose(k.statements, k.bindings())
	case n == 5 && g.async:
		return g.choose(lateReadBlocks, nil)
	case n < 10:
		return g.choose(simpleStatements, nil)
	case n < 12:
		return g.choose(defers, nil)
	case n < 14:
		return "if (" + g.value("bool") + ") {\n" + g.choose(exits, nil) + "\n}"
	}
	return g.choose(compoundStatements, nil)
}
