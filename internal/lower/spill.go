package lower

func (f *flow) spill() bool { return false }
