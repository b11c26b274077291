// Package tooltest lets tests build programs with the stackless command.
package tooltest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stackless-go/stackless/internal/stamp"
)

// ModulePath is the path of this checkout's module.
const ModulePath = "github.com/stackless-go/stackless"

// PlainOnly skips a test that builds programs, unless this is the plain test binary
// without -race. Such a test covers both builds by itself. -short skips it too, for
// test binaries that run where there is no go command.
func PlainOnly(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("builds programs, which -short leaves out")
	}
	info, ok := debug.ReadBuildInfo()
	if stamp.Lowered || ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("builds programs, so it runs in the plain pass only")
	}
}

// Full reports whether slow tests are wanted.
func Full() bool { return os.Getenv("STACKLESS_TEST_FULL") == "1" }

// FullOnly skips a slow test unless [Full] is true.
func FullOnly(t testing.TB) {
	t.Helper()
	if !Full() {
		t.Skip("slow: set STACKLESS_TEST_FULL=1")
	}
}

// Need skips a test if program is not on the PATH. In CI or a full run, the test fails instead.
func Need(t testing.TB, program string) {
	t.Helper()
	_, err := exec.LookPath(program)
	NeedInstalled(t, program, err)
}

// NeedInstalled is [Need] for what the caller has looked for: missing is that search's error.
func NeedInstalled(t testing.TB, name string, missing error) {
	t.Helper()
	switch {
	case missing == nil:
	case os.Getenv("CI") != "" || Full():
		t.Fatalf("install %s: %v", name, missing)
	default:
		t.Skipf("install %s: %v", name, missing)
	}
}

// Root returns the directory of this checkout.
func Root(t testing.TB) string { return must(t, root) }

// Tool returns the path of the stackless command, built from this checkout. It lives
// in the go command's cache, so all test packages share it and what it compiles.
// Tool calls [PlainOnly].
func Tool(t testing.TB) string {
	t.Helper()
	PlainOnly(t)
	return must(t, tool)
}

func must(t testing.TB, get func() (string, error)) string {
	t.Helper()
	value, err := get()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

var root = sync.OnceValues(func() (string, error) {
	return goOutput("list", "-m", "-f", "{{.Dir}}", ModulePath)
})

var tool = sync.OnceValues(func() (string, error) {
	dir, err := root()
	if err != nil {
		return "", err
	}
	// go test repeats a cached verdict unless something that the test read has changed.
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if path != dir && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return goOutput("tool", "-n", "stackless")
})

func goOutput(args ...string) (string, error) {
	output, err := exec.Command("go", args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, exit.Stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// ModuleFiles returns the go.mod and go.sum of a module with the given path that
// uses this checkout, and can import whatever the checkout can.
func ModuleFiles(t testing.TB, path string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(Root(t), name))
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(data)
	}
	files["go.mod"] = strings.Replace(files["go.mod"], "module "+ModulePath, "module "+path, 1) +
		fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", ModulePath, Root(t))
	return files
}

// A Module is a temporary module, "example.com/m", that uses this checkout.
type Module struct {
	Dir string
	Env []string // added to the environment of commands
	t   testing.TB
}

// NewModule makes a module with files, by slash-separated name. It calls [PlainOnly].
func NewModule(t testing.TB, files map[string]string) *Module {
	t.Helper()
	PlainOnly(t)
	m := &Module{Dir: t.TempDir(), t: t}
	m.Write(ModuleFiles(t, "example.com/m"))
	m.Write(files)
	return m
}

// Write adds or replaces files.
func (m *Module) Write(files map[string]string) {
	m.t.Helper()
	for name, text := range files {
		name = filepath.Join(m.Dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666)); err != nil {
			m.t.Fatal(err)
		}
	}
}

// Command returns a command that runs in the module and ends with the test.
// The name "stackless" stands for [Tool].
func (m *Module) Command(name string, args ...string) *exec.Cmd {
	m.t.Helper()
	if name == "stackless" {
		name = Tool(m.t)
	}
	cmd := exec.CommandContext(m.t.Context(), name, args...)
	cmd.Dir = m.Dir
	cmd.Env = append(cmd.Environ(), m.Env...)
	return cmd
}

// Run runs [Module.Command] and returns its standard output. It must succeed.
func (m *Module) Run(name string, args ...string) string {
	m.t.Helper()
	var stderr bytes.Buffer
	cmd := m.Command(name, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout)
}
