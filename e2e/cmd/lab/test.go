package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

// A devicePackage has test files tagged rdma.
type devicePackage struct {
	ImportPath, Dir           string
	TestGoFiles, XTestGoFiles []string

	tests  []string // declared in the tagged files
	binary string
}

var testDeclaration = regexp.MustCompile(`(?m)^func (Test\w+)\(\w+ \*testing\.T\)`)

// test runs the tests that need an RDMA device, all in one guest.
func test(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("lab test [FLAGS] PACKAGES", flag.ExitOnError)
	only := flags.String("run", "", "run the tests that match this `pattern`, not those of the tagged files")
	timeout := flags.Duration("timeout", 15*time.Minute, "limit for each package")
	_ = flags.Parse(args) // it exits on error
	packages, err := findDevicePackages(ctx, flags.Args())
	if err != nil {
		return err
	}
	binaries, err := os.MkdirTemp("", "kubedapl-tests")
	if err != nil {
		return err
	}
	defer os.RemoveAll(binaries)
	for i, p := range packages {
		p.binary = filepath.Join(binaries, fmt.Sprint(i))
		if _, err := goCommand(ctx, "test", "-c", "-vet=off", "-tags=rdma", "-o", p.binary, p.ImportPath); err != nil {
			return err
		}
	}
	l, err := lab.Start(ctx, lab.Config{Guests: 1})
	if err != nil {
		return err
	}
	defer l.Close()
	var failures []error
	for _, p := range packages {
		pattern, verdict, start := *only, "ok  ", time.Now()
		if pattern == "" && len(p.tests) > 0 {
			pattern = "^(" + strings.Join(p.tests, "|") + ")$"
		}
		if err := p.run(ctx, l, pattern, *timeout); err != nil {
			verdict, failures = "FAIL", append(failures, fmt.Errorf("%s: %w", p.ImportPath, err))
		}
		fmt.Printf("%s\t%s\t%.3fs\n", verdict, p.ImportPath, time.Since(start).Seconds())
	}
	return errors.Join(failures...)
}

func (p *devicePackage) run(ctx context.Context, l *lab.Lab, pattern string, timeout time.Duration) error {
	// The test's own limit comes first, since it prints where the test is stuck.
	ctx, cancel := context.WithTimeout(ctx, timeout+time.Minute)
	defer cancel()
	program := "/opt/" + filepath.Base(p.Dir) + ".test"
	if err := l.Install(ctx, p.binary, program); err != nil {
		return err
	}
	var results testResults
	process, err := l.Guests[0].Start(ctx, lab.Command{
		Args: []string{program, "-test.v", "-test.run=" + pattern, "-test.timeout=" + timeout.String()},
		Dir:  p.Dir, Stdout: results.watch(os.Stdout), Stderr: os.Stderr,
	})
	if err != nil {
		return err
	}
	if err := process.Wait(); err != nil {
		return err
	}
	return results.verdict()
}

func findDevicePackages(ctx context.Context, patterns []string) ([]*devicePackage, error) {
	plain, err := listPackages(ctx, "", patterns)
	if err != nil {
		return nil, err
	}
	untagged := map[string]bool{}
	for _, p := range plain {
		for _, file := range p.testFiles() {
			untagged[file] = true
		}
	}
	all, err := listPackages(ctx, "rdma", patterns)
	if err != nil {
		return nil, err
	}
	var found []*devicePackage
	for _, p := range all {
		tagged := slices.DeleteFunc(p.testFiles(), func(file string) bool { return untagged[file] })
		for _, file := range tagged {
			source, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			for _, match := range testDeclaration.FindAllSubmatch(source, -1) {
				p.tests = append(p.tests, string(match[1]))
			}
		}
		if len(tagged) > 0 {
			found = append(found, p)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no test file in %q has the build tag rdma", patterns)
	}
	return found, nil
}

func (p *devicePackage) testFiles() []string {
	files := slices.Concat(p.TestGoFiles, p.XTestGoFiles)
	for i, file := range files {
		files[i] = filepath.Join(p.Dir, file)
	}
	return files
}

func listPackages(ctx context.Context, tags string, patterns []string) ([]*devicePackage, error) {
	out, err := goCommand(ctx, append([]string{"list", "-e", "-tags=" + tags, "-json=ImportPath,Dir,TestGoFiles,XTestGoFiles"}, patterns...)...)
	if err != nil {
		return nil, err
	}
	var packages []*devicePackage
	for decoder := json.NewDecoder(strings.NewReader(out)); decoder.More(); {
		p := new(devicePackage)
		if err := decoder.Decode(p); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

func goCommand(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", strings.Join(args, " "), err)
	}
	return string(out), nil
}
