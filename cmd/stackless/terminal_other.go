//go:build !unix

package main

import "os"

// terminalSize finds no terminal, since one here may not know the escape sequences.
func terminalSize(*os.File) (width, height int, isTerminal bool) { return 0, 0, false }
