package rt

import "unsafe"

// spareBytes bounds the finished frames of one type that an engine keeps.
const spareBytes = 256 << 10

// A framePool keeps finished frames by type, in an open-addressed table that is
// at most half full. Keying on the type covers generic frames without any
// registration.
type framePool struct {
	lists []freeList // a power of two long, or empty
	used  int
}

type freeList struct {
	key  typeKey
	head *Link
	room int
}

// New returns a frame of type F whose pointers are all nil.
func New[F any](e *Engine) *F {
	if f := e.frames.get(keyOf((*F)(nil)), unsafe.Sizeof(*new(F))); f != nil {
		return (*F)(unsafe.Pointer(f))
	}
	return new(F)
}

// find returns the list for key, or the empty one where it belongs.
func (p *framePool) find(key typeKey) *freeList {
	for i := key.hash(); ; i++ {
		if list := &p.lists[i&uint(len(p.lists)-1)]; list.key == key || list.key == 0 {
			return list
		}
	}
}

func (p *framePool) get(key typeKey, size uintptr) *Link {
	if p.used == 0 {
		p.add(key, size)
		return nil
	}
	list := p.find(key)
	if list.head == nil {
		if list.key == 0 {
			p.add(key, size)
		}
		return nil
	}
	f := list.head
	list.head, f.caller = f.caller, nil
	list.room++
	return f
}

func (p *framePool) put(f *Link) {
	if p.used == 0 {
		return
	}
	if list := p.find(keyOf(f.frame())); list.room > 0 {
		list.head, f.caller = f, list.head
		list.room--
	}
}

func (p *framePool) add(key typeKey, size uintptr) {
	if p.used++; 2*p.used > len(p.lists) {
		old := p.lists
		p.lists = make([]freeList, max(4, 2*len(old)))
		for _, list := range old {
			if list.key != 0 {
				*p.find(list.key) = list
			}
		}
	}
	*p.find(key) = freeList{key: key, room: int(spareBytes/size) + 1}
}
