// Package stamp ties a build to the tool that made it. Everything that can
// await depends on it, so its cache key keeps plain and lowered objects apart.
package stamp

// Lowered is false here. The stackless tool compiles it as true.
const Lowered = false
