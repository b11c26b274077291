// Package stamp ties a build to the tool that made it. Everything that can
// await depends on it, so its cache key keeps plain and lowered objects apart.
//
// The empty assembly file makes the go command put -asmflags into that key.
//
// Its import path and its two constants must never change. Tools of every version look
// for them, and one that finds nothing makes a plain build instead of reporting a mismatch.
package stamp

// Lowered is false here. The stackless tool compiles it as true.
const Lowered = false

// Contract numbers the contract between generated code and package rt. A tool
// refuses a module whose number is not its own, so raise it with any change
// that an older or newer tool would get wrong.
const Contract = 2
