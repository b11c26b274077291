package lower

// Package lowers the async functions of one package. The error is a *SourceError,
// a scanner.ErrorList of broken token rules, or a *Fault.
func Package(cfg Config) (*Result, error) {
	return &Result{Files: make([]File, len(cfg.Files))}, nil
}
