// Suite runs the project's tests: those of every module with the go command, then
// those that use the runtime again lowered. With STACKLESS_TEST_FULL=1, it also runs
// both builds under the race detector, which needs a C compiler.
// Its arguments are passed on to each "test" command.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stackless-go/stackless/internal/testing/tooltest"
)

const runtimePackage = "github.com/stackless-go/stackless/internal/rt"

func main() {
	log.SetFlags(0)
	tool := output(".", "go", "tool", "-n", "stackless")
	passes := [][]string{{"go", "test"}, {tool, "test", "-strict"}}
	if tooltest.Full() {
		passes = append(passes, []string{"go", "test", "-race"}, []string{tool, "test", "-strict", "-race"})
	}
	var failures error
	for _, dir := range modules(output(".", "go", "list", "-m", "-f", "{{.Dir}}")) {
		for i, pass := range passes {
			packages := []string{"./..."}
			if i > 0 {
				packages = usersOfRuntime(dir)
			}
			if len(packages) > 0 {
				failures = errors.Join(failures, run(dir, pass, packages))
			}
		}
	}
	if failures != nil {
		log.Fatal(failures)
	}
}

func run(dir string, pass, packages []string) error {
	title := fmt.Sprintf("%s %s in %s", filepath.Base(pass[0]), strings.Join(pass[1:], " "), filepath.Base(dir))
	log.Print("== ", title)
	cmd := exec.Command(pass[0], slices.Concat(pass[1:], []string{"-vet=off"}, os.Args[1:], packages)...)
	cmd.Env = append(cmd.Environ(), "GOGC=400") // for the compiler, which takes most of the time
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("FAIL: %s: %w", title, err)
	}
	log.Printf("== passed in %v", time.Since(start).Round(time.Second))
	return nil
}

func modules(root string) (dirs []string) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git"):
			return fs.SkipDir
		case entry.Name() == "go.mod":
			dirs = append(dirs, filepath.Dir(path))
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	slices.Sort(dirs)
	return dirs
}

// usersOfRuntime returns the packages whose test binaries link the runtime.
func usersOfRuntime(dir string) (packages []string) {
	for line := range strings.Lines(output(dir, "go", "list", "-test", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")) {
		paths := strings.Fields(line)
		if path, ok := strings.CutSuffix(paths[0], ".test"); ok && slices.Contains(paths, runtimePackage) {
			packages = append(packages, path)
		}
	}
	return packages
}

func output(dir, name string, args ...string) string {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		log.Fatalf("%s: %v", cmd, err)
	}
	return strings.TrimSpace(string(out))
}
