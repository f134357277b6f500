package datconf

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says how much a [Problem] matters.
type Severity string

const (
	// Error means that the stock registry would lose an entry or could not open it.
	Error Severity = "error"
	// Warning means that no entry is lost, but the file does not do all that it seems to.
	Warning Severity = "warning"
)

// Problem is one finding of the lint.
type Problem struct {
	// Line counts from 1.
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	// Name is the entry concerned, if there is one.
	Name string `json:"name,omitempty"`
	// Message says what happens and why.
	Message string `json:"message"`
	// Remedy says what to change.
	Remedy string `json:"remedy"`
}

// String returns the problem as one line, without its severity.
func (p Problem) String() string {
	if p.Name == "" {
		return fmt.Sprintf("line %d: %s; %s", p.Line, p.Message, p.Remedy)
	}
	return fmt.Sprintf("line %d: %s: %s; %s", p.Line, displayName(p.Name), p.Message, p.Remedy)
}

// HasErrors reports whether any problem is an [Error].
func (f *File) HasErrors() bool {
	return slices.ContainsFunc(f.Problems, func(p Problem) bool { return p.Severity == Error })
}

// A defect is a [Problem] without its line, name and severity.
type defect struct{ message, remedy string }

func (f *File) report(severity Severity, line int, name string, defects ...defect) {
	for _, found := range defects {
		f.Problems = append(f.Problems, Problem{line, severity, name, found.message, found.remedy})
	}
}

// displayName quotes a name that could hide characters or disturb a terminal.
func displayName(name string) string {
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Sprintf("%.80q", name)
	}
	return name
}
