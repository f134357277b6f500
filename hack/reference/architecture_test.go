package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestTheArchitecturePageMatchesTheTree(t *testing.T) {
	root := os.DirFS("../..")
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, tables, _ := strings.Cut(string(page), "| Folder |")
	listed := map[string]bool{}
	for _, name := range regexp.MustCompile("`([a-z0-9/]+)`").FindAllStringSubmatch(tables, -1) {
		listed[name[1]] = true
		if _, err := fs.Stat(root, name[1]); err != nil {
			t.Errorf("the page lists a folder that is gone: %v", err)
		}
	}

	listedAsAWhole := regexp.MustCompile(`^(bench|bin|cmd|dist|e2e|hack|internal/testing|\.git)$|/testdata$`)
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && listedAsAWhole.MatchString(name) {
			return fs.SkipDir
		}
		if dir := path.Dir(name); path.Ext(name) == ".go" && !listed[dir] {
			listed[dir] = true
			t.Errorf("the page does not list package %s", dir)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
