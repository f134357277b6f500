package contain_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// started returns the function that a node runs on a new goroutine, if it starts one.
func started(node ast.Node) ast.Expr {
	switch n := node.(type) {
	case *ast.GoStmt:
		return n.Call
	case *ast.CallExpr:
		if method, ok := n.Fun.(*ast.SelectorExpr); ok && (method.Sel.Name == "Go" || method.Sel.Name == "AfterFunc") {
			return n.Args[len(n.Args)-1]
		}
	}
	return nil
}

func TestEveryGoroutineOfTheProviderIsContained(t *testing.T) {
	files, found := token.NewFileSet(), 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "conformance" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if f := started(node); f != nil {
				if found++; !strings.HasPrefix(types.ExprString(f), "contain.") {
					t.Errorf("%v: a panic here would end a C program; use contain.Run or contain.Func", files.Position(f.Pos()))
				}
			}
		}
		return nil
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d goroutines: %v", found, err)
	}
}
