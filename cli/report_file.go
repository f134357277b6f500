package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/kubedapl/kubedapl/internal/bundle"
	"github.com/kubedapl/kubedapl/report"
)

// readInput gives read the file at path, or else standard input for "-".
func readInput[T any](stdin io.Reader, path string, read func(io.Reader) (T, error)) (value T, err error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return value, err
		}
		defer file.Close()
		stdin = file
	}
	if value, err = read(stdin); err != nil {
		return value, fmt.Errorf("read %s: %w", path, err)
	}
	return value, nil
}

func isBundle(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe cannot be read twice
		return false
	}
	is, _ := readInput(strings.NewReader(""), path, func(from io.Reader) (bool, error) { return bundle.IsNext(bufio.NewReader(from)), nil })
	return is
}

// readFile reads a JSON report, or a test of a bundle, which without a name is the newest.
func (p *plugin) readFile(path, test string) (*report.Report, error) {
	r, err := readInput(p.In, path, func(from io.Reader) (*report.Report, error) {
		switch start := bufio.NewReader(from); {
		case bundle.IsNext(start):
			return readBundledReport(from, test)
		case test != "":
			return nil, errors.New("it is not a bundle, so it has no tests to choose from; leave out the test's name")
		default:
			return report.Read(start)
		}
	})
	if err == nil {
		r.Conclude()
	}
	return r, err
}

func readBundledReport(from io.Reader, test string) (*report.Report, error) {
	archive, err := bundle.NewReader(from)
	if err != nil {
		return nil, err
	}
	if test, err = archive.Test(test); err != nil {
		return nil, err
	}
	part, err := archive.OpenPart(bundle.ReportPart(test), bundle.MaxBytes)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	return report.Read(part)
}
