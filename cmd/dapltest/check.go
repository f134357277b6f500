package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/dapltest/args"
)

type checkOptions struct {
	path           string
	lintOnly, json bool
}

func parseCheck(words []string) (o checkOptions, err error) {
	for _, word := range words {
		switch {
		case word == "--lint-only":
			o.lintOnly = true
		case word == "--json":
			o.json = true
		case word == "-h" || word == "--help":
			return o, args.ErrHelp
		case strings.HasPrefix(word, "-") || o.path != "":
			return o, fmt.Errorf("unexpected %q; write: dapltest check [FILE] [--lint-only] [--json]", word)
		default:
			o.path = word
		}
	}
	if o.path == "" {
		o.path = datconf.Path()
	}
	return o, nil
}

type checkReport struct {
	Outcome  string            `json:"outcome"`
	Message  string            `json:"message"`
	File     string            `json:"file"`
	Problems []datconf.Problem `json:"problems"`
	Entries  []entryReport     `json:"entries"`
	// Devices is about those that the container sees but was not granted.
	Devices []provider.Finding `json:"devices,omitempty"`
}

type entryReport struct {
	Name     string             `json:"name"`
	Line     int                `json:"line"`
	Library  string             `json:"library"`
	Params   string             `json:"params"`
	Findings []provider.Finding `json:"findings,omitempty"`
}

func (p program) check(words []string) int {
	options, err := parseCheck(words)
	if err != nil {
		return p.usage(err)
	}
	report := examine(options)
	if options.json {
		p.printJSON(report)
	} else {
		p.printCheck(report)
	}
	if report.Outcome != outcomePassed {
		return exitFailed
	}
	return exitPassed
}

func examine(options checkOptions) checkReport {
	report := checkReport{Outcome: outcomeFailed, File: options.path, Problems: []datconf.Problem{}, Entries: []entryReport{}}
	if !options.lintOnly {
		report.Devices = checkGrant("/", os.Environ())
	}
	file, err := datconf.ReadFile(options.path)
	if err != nil {
		report.Message = fmt.Sprintf("%v; in Kubernetes, the annotation kubedapl.io/rdma gives a pod its dat.conf", err)
		return report
	}
	report.Problems = append(report.Problems, file.Problems...)
	for _, e := range file.Entries {
		entry := entryReport{Name: e.Name, Line: e.Line, Library: e.Library, Params: e.IAParams}
		if !options.lintOnly {
			entry.Findings = append(checkLibrary(file, e, isInstalled), diagnose(e)...)
		}
		report.Entries = append(report.Entries, entry)
	}
	report.conclude(options.lintOnly)
	return report
}

func (r *checkReport) conclude(lintOnly bool) {
	var faults, working []string
	if n := count(r.Problems, func(p datconf.Problem) bool { return p.Severity == datconf.Error }); n > 0 {
		faults = append(faults, plural(n, "error", "errors"))
	}
	if len(r.Entries) == 0 {
		faults = append(faults, "no usable entry")
	}
	if n := count(r.Entries, entryReport.faulty); n > 0 {
		faults = append(faults, plural(n, "entry that does not open", "entries that do not open"))
	}
	for _, e := range r.Entries {
		if !lintOnly && !e.faulty() && !slices.Contains(working, e.Name) {
			working = append(working, e.Name)
		}
	}
	r.Message = r.File + " has "
	switch {
	case len(faults) > 0:
		r.Message += strings.Join(faults, " and ")
	case lintOnly:
		r.Outcome, r.Message = outcomePassed, r.Message+plural(len(r.Entries), "entry", "entries")+" and no error; none was opened"
	default:
		r.Outcome, r.Message = outcomePassed, r.Message+"no fault"
	}
	if len(working) > 0 {
		r.Message += "; these names open: " + strings.Join(working, ", ")
	}
}

func (e entryReport) faulty() bool {
	return slices.ContainsFunc(e.Findings, func(f provider.Finding) bool { return f.Severity == provider.Fault })
}

func (p program) printCheck(r checkReport) {
	fmt.Fprintf(p.stdout, "%s: %s\n", strings.ToUpper(r.Outcome), r.Message)
	for _, problem := range r.Problems {
		fmt.Fprintf(p.stdout, "%s: %v\n", problem.Severity, problem)
	}
	for _, e := range r.Entries {
		fmt.Fprintf(p.stdout, "%s (line %d): %s %q\n", e.Name, e.Line, e.Library, e.Params)
		p.printFindings(e.Findings)
	}
	if len(r.Devices) > 0 {
		fmt.Fprintln(p.stdout, "other devices:")
		p.printFindings(r.Devices)
	}
}

func (p program) printFindings(findings []provider.Finding) {
	for _, f := range findings {
		fmt.Fprintf(p.stdout, "  %-8s %s: %s\n", f.Severity, f.Topic, f.Message)
		if f.Remedy != "" {
			fmt.Fprintf(p.stdout, "  %-8s remedy: %s\n", "", f.Remedy)
		}
	}
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
