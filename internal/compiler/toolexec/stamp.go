package toolexec

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"go/version"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/stackless-go/stackless/internal/compiler/lower"
	"github.com/stackless-go/stackless/internal/stamp"
)

const (
	modulePath  = "github.com/stackless-go/stackless"
	stampPath   = modulePath + "/internal/stamp"
	commandPath = modulePath + "/cmd/stackless"
)

// Version returns the version of the module that this executable was built from,
// or "(devel)".
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(devel)"
	}
	module := &info.Main
	if module.Replace != nil {
		module = module.Replace
	}
	if module.Version == "" {
		return "(devel)"
	}
	return module.Version
}

// CheckGoVersion fails unless this executable was built by the same release of Go
// as inUse: export data and syntax change between releases.
func CheckGoVersion(inUse string) error {
	built := runtime.Version()
	if inUse == "" && !version.IsValid(built) || release(inUse) == release(built) {
		return nil // a development toolchain tells its compiler no version
	}
	if inUse == "" {
		inUse = "an unknown version of Go"
	}
	return fmt.Errorf("this tool was built by %s, but the build uses %s.\n%s", built, inUse, cure)
}

// release returns "go1.26" for "go1.26.8 X:jsonv2".
func release(goVersion string) string {
	goVersion, _, _ = strings.Cut(goVersion, " ")
	return version.Lang(goVersion)
}

const cure = `To get a tool that matches, run this in your module, with the Go that builds it:
	go mod edit -tool ` + commandPath + `
	go mod tidy
Then use "go tool stackless", or replace this tool by "go install tool".`

// lowerStamp sets Lowered in package stamp, having checked that its module is the
// one that this executable generates code for. Every lowered build starts here.
func lowerStamp(files []lower.File) (*lower.Result, error) {
	result := &lower.Result{Files: make([]lower.File, len(files))}
	for i, file := range files {
		fset := token.NewFileSet()
		syntax, err := parser.ParseFile(fset, file.Name, file.Source, parser.SkipObjectResolution)
		if err != nil {
			return nil, &lower.SourceError{Err: err}
		}
		lowered, contract := valueOf(syntax, "Lowered"), valueOf(syntax, "Contract")
		if lowered == nil || contract == nil {
			continue
		}
		at := fset.Position(lowered.Pos())
		root := strings.TrimSuffix(filepath.Dir(at.Filename), filepath.FromSlash(strings.TrimPrefix(stampPath, modulePath)))
		if err := checkModule(root, types.ExprString(contract), Version()); err != nil {
			return nil, err
		}
		result.Files[i].Source = slices.Concat([]byte("//line "+file.Name+":1:1\n"),
			file.Source[:at.Offset], []byte("true"), file.Source[fset.Position(lowered.End()).Offset:])
		return result, nil
	}
	return nil, fmt.Errorf("this tool (%s) does not know the build's version of %s.\n%s", Version(), modulePath, cure)
}

// valueOf returns the expression that file gives the named constant, or nil.
func valueOf(file *ast.File, name string) ast.Expr {
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name == name && len(spec.Values) > 0 {
			return spec.Values[0]
		}
	}
	return nil
}

// checkModule compares the tool with the module in the directory root. Only a
// directory in the module cache has a version, and only a clean checkout gives a
// tool one, so the contract's number decides the other cases.
func checkModule(root, contract, toolVersion string) error {
	_, moduleVersion, _ := strings.Cut(filepath.Base(root), "@")
	moduleVersion = strings.ReplaceAll(moduleVersion, "!", "") // the cache writes "A" as "!a"
	exact := regexp.MustCompile(`^v\d+\.\d+\.\d+[^+]*$`)
	if exact.MatchString(moduleVersion) && exact.MatchString(toolVersion) && !strings.EqualFold(moduleVersion, toolVersion) {
		return fmt.Errorf("this tool is version %s, but the build uses %s %s.\n%s", toolVersion, modulePath, moduleVersion, cure)
	}
	if contract != strconv.Itoa(stamp.Contract) {
		return fmt.Errorf("this tool (%s) generates code for version %d of the runtime, but %s has version %s.\n%s",
			toolVersion, stamp.Contract, root, contract, cure)
	}
	return nil
}
