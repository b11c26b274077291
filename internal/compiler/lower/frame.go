package lower

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/stackless-go/stackless/internal/compiler/gotext"
	"github.com/stackless-go/stackless/internal/compiler/typename"
)

// A frame is the type that holds a suspended activation. An await saves and restores
// all that it needs, so variables of one type share slots, and the frame is as large
// as the worst await needs.
type frame struct {
	fn     *live
	name   string // without type arguments
	fields []*slot
	saves  [][]save   // by state
	keys   []savesKey // by state
}

// The fields that are not slots for variables.
const (
	linkField  = "Link"
	funcField  = "fn" // of a literal
	stateField = "state"
)

// A slot is a field of a frame, or of a struct of results.
type slot struct {
	name  string
	t     types.Type
	typ   ast.Expr
	exact bool // typ is t itself, not another of the same layout
}

// A save is a variable in a slot.
type save struct {
	v *types.Var
	*slot
}

// A savesKey is equal for states that save the same variables, which then go to the same slots.
type savesKey string

func newFrame(fn *live, callsAgain bool) *frame {
	words := strings.FieldsFunc(fn.name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	fr := &frame{fn: fn, name: fn.FreshGlobal("_frame_" + strings.Join(words, "_"))}
	if fn.object == nil && callsAgain {
		fr.fields = append(fr.fields, &slot{name: funcField, t: fn.sig, typ: fn.Runtime("Func")})
	}
	if len(fn.states) > 1 {
		fr.fields = append(fr.fields, fn.newSlot(stateField, fr.stateType(), typename.Outside))
	}
	fr.assignSlots()
	fr.sortFields()
	return fr
}

func (fn *function) newSlot(name string, t types.Type, at typename.Place) *slot {
	typ, exact := fn.SameLayout(t, at)
	return &slot{name, t, typ, exact}
}

// holderOf returns the variable that holds v's value, which is v unless it has been merged.
func (fn *live) holderOf(v *types.Var) *types.Var { return cmp.Or(fn.mergedInto[v], v) }

// assignSlots gives a slot to each variable that each state saves.
func (fr *frame) assignSlots() {
	fn := fr.fn
	var byType typeutil.Map // []*slot
	taken := map[string]bool{linkField: true, "MoveNext": true, "Site": true}
	for _, s := range fr.fields {
		taken[s.name] = true
	}
	for _, saved := range fn.saved {
		var indexes []int
		for _, v := range saved {
			indexes = append(indexes, fn.vars.index[fn.holderOf(v)])
		}
		slices.Sort(indexes)
		var saves []save
		used := map[*slot]int{} // by the first slot of each type
		for _, i := range indexes {
			v := fn.vars.list[i]
			same, _ := byType.At(v.Type()).([]*slot)
			if len(same) == 0 || used[same[0]] == len(same) {
				s := fn.newSlot(typename.Unused(fn.NameOf(v), map[string]int{}, func(name string) bool { return taken[name] }), v.Type(), typename.Outside)
				fr.fields, same, taken[s.name] = append(fr.fields, s), append(same, s), true
				byType.Set(s.t, same)
			}
			saves = append(saves, save{v, same[used[same[0]]]})
			used[same[0]]++
		}
		fr.saves, fr.keys = append(fr.saves, saves), append(fr.keys, savesKey(fmt.Sprint(indexes)))
	}
}

// sortFields leaves no padding between fields.
func (fr *frame) sortFields() {
	align := func(s *slot) int64 {
		if size := fr.fn.sizeOf(s.t); size <= 0 {
			return 1 << 8 // an empty field at the end would be padded
		}
		return fr.fn.sizes.Alignof(s.t)
	}
	slices.SortStableFunc(fr.fields, func(a, b *slot) int { return cmp.Compare(align(b), align(a)) })
}

func (fr *frame) stateType() *types.Basic {
	if len(fr.fn.states) > 1<<8 {
		return types.Typ[types.Uint32]
	}
	return types.Typ[types.Uint8]
}

func (fr *frame) size() int64 {
	fields := []*types.Var{types.NewField(token.NoPos, fr.fn.types, linkField, types.NewInterfaceType(nil, nil), false)}
	for _, s := range fr.fields {
		fields = append(fields, types.NewField(token.NoPos, fr.fn.types, s.name, s.t, false))
	}
	return fr.fn.sizeOf(types.NewStruct(fields, nil))
}

// typ returns the frame's type, with the declaration's type parameters as arguments.
func (fr *frame) typ() ast.Expr { return fr.fn.instance(ast.NewIdent(fr.name), fr.fn.TypeParams()) }

func (u *unit) instance(generic ast.Expr, params []*types.TypeParam) ast.Expr {
	var args []ast.Expr
	for _, param := range params {
		args = append(args, u.Mention(param.Obj()))
	}
	return gotext.Instantiate(generic, args...)
}

func (fn *function) frameField(name string) ast.Expr { return gotext.Select(fn.framePointer(), name) }

// resultSlots returns the fields of the struct in which results are handed over.
func (fn *function) resultSlots(results *types.Tuple, at typename.Place) (slots []*slot) {
	for i := range results.Len() {
		slots = append(slots, fn.newSlot(fmt.Sprint("r", i), results.At(i).Type(), at))
	}
	return slots
}

func structOf(slots []*slot) ast.Expr {
	var fields []*ast.Field
	for _, s := range slots {
		fields = append(fields, gotext.Field(s.name, s.typ))
	}
	return gotext.Struct(fields...)
}
