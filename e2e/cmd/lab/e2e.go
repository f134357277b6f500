package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
)

// e2e runs the host's tests of guests, one package at a time since each starts a lab.
func e2e(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("lab e2e [FLAGS] PACKAGES", flag.ExitOnError)
	only := flags.String("run", "", "run only the tests that match this `pattern`")
	soak := flags.Bool("soak", false, "also run the long tests, which are tagged soak")
	_ = flags.Parse(args) // it exits on error
	tags := "lab"
	if *soak {
		tags += ",soak"
	}
	// The limit leaves room for filling an empty cache.
	cmd := exec.CommandContext(ctx, "go", append([]string{"test", "-vet=off", "-tags=" + tags, "-p=1", "-count=1", "-v", "-timeout=2h", "-run=" + *only}, flags.Args()...)...)
	var results testResults
	cmd.Stdout, cmd.Stderr = results.watch(os.Stdout), os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("go test: %w", err)
	}
	return results.verdict()
}
