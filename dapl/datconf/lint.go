package datconf

import (
	"fmt"
	"slices"
	"strings"
)

// lint adds the problems that remain once the entries have been read.
func (f *File) lint(lines []string) {
	type choice struct{ name, library string }
	first := map[choice]int{}
	for _, e := range f.Entries {
		f.report(Error, e.Line, e.Name, openDefects(e)...)
		f.lintParams(e)
		if !e.current() {
			continue
		}
		if line, taken := first[choice{e.Name, e.Library}]; taken {
			f.report(Warning, e.Line, e.Name, defect{
				fmt.Sprintf("the entry is never used, because line %d has the same name and library", line),
				"rename or delete one of them",
			})
			continue
		}
		first[choice{e.Name, e.Library}] = e.Line
	}
	if i := slices.IndexFunc(lines, registryStopsAt); i >= 0 {
		f.report(Error, i+1, "", defect{"an unclosed quote makes the registry give up here or crash, so that no later entry is read", "close or remove the quote"})
	}
	if len(f.Entries) == 0 && !f.HasErrors() {
		f.report(Error, 1, "", defect{"the file has no entries, so no adapter can be opened", "add one, or check that this is the right file"})
	}
	slices.SortStableFunc(f.Problems, func(a, b Problem) int { return a.Line - b.Line })
}

// openDefects says why a stock program could not open a well-formed entry.
func openDefects(e Entry) (defects []defect) {
	add := func(message, remedy string) { defects = append(defects, defect{message, remedy}) }
	if len(e.Name) > maxNameLength {
		add(fmt.Sprintf("the registry silently drops a name of %d bytes", len(e.Name)), "shorten it to 255 bytes")
	}
	switch {
	case e.API[0] == 'k':
		add("the registry silently drops entries for the kernel API", "write "+API+" and name a user-space library")
	case e.API != API:
		add(fmt.Sprintf("the registry lists the entry, but programs ask for API %s and never get %.20s", API, e.API),
			"write "+API+" and name a DAT 2.0 library, or delete the entry")
	}
	if e.ThreadSafe {
		add("the registry lists the entry, but stock programs ask for nonthreadsafe and never get it", "write nonthreadsafe")
	}
	if e.NonDefault {
		add("the registry silently drops nondefault entries", "write default")
	}
	if library := strings.ToLower(e.Library); library == "" || strings.HasSuffix(library, ".dll") || strings.Contains(library, `\`) {
		add(fmt.Sprintf("library %.80q is a Windows path or empty, and cannot be loaded on Linux", e.Library),
			"name a Linux library such as "+Go.Library())
	}
	return defects
}

func (f *File) lintParams(e Entry) {
	provider := e.Provider()
	if provider == "" {
		return
	}
	if provider == UCM {
		e.Library = SCM.Library() // which takes the same form
	}
	const remedy = "correct field 7, keeping all of it within one pair of quotes"
	_, err := e.Params()
	if err != nil {
		f.report(Error, e.Line, e.Name, defect{"the provider cannot open " + err.Error(), remedy})
		return
	}
	if provider == Go {
		return
	}
	target, _, spaced := strings.Cut(e.IAParams, " ")
	switch {
	case !spaced || target == "" || strings.ContainsFunc(target, invisible):
		f.report(Error, e.Line, e.Name, defect{
			fmt.Sprintf("the stock provider cannot open ia_params %.80q, which it splits at the first plain space", e.IAParams),
			"put one plain space between the two words, and none before them",
		})
	case len(strings.Fields(e.IAParams)) > 2:
		f.report(Warning, e.Line, e.Name, defect{
			"the stock provider ignores all but the first two words of ia_params",
			"remove the rest, or name " + Go.Library() + ", which takes options",
		})
	}
}
