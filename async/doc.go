// Package async is async/await for Go.
package async
