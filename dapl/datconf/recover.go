package datconf

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxWrap is the most lines that one entry is looked for in: a field to a line, and ia_params on two.
	maxWrap     = fieldCount + 1
	withoutMark = "save the file as UTF-8 with no byte order mark"
)

// recovery is an entry as its author meant it, and what had to be repaired to read it.
type recovery struct {
	entry   Entry
	lines   int
	repairs []defect
}

// recoverEntry reads the entry that starts at lines[0], joining to it the lines
// that a mail program or a backslash has split off.
func recoverEntry(lines []string) (best recovery, found bool) {
	text := ""
	for i, line := range lines[:min(len(lines), maxWrap)] {
		if i > 0 && !continuesEntry(line) {
			break
		}
		text = trim(strings.TrimSuffix(text, `\`)) + " " + trim(line)
		r, complete, ok := repair(trim(text))
		if !ok {
			continue
		}
		r.lines = i + 1
		r.repairs = append(edgeRepairs(lines[0]), r.repairs...)
		if i > 0 {
			r.repairs = append(r.repairs, defect{
				fmt.Sprintf("the registry drops the entry because it is wrapped over %d lines", r.lines),
				"join them into one, with no backslash",
			})
		}
		// Seven fields are an entry already, so only a quoted eighth may follow them.
		if !found || strings.HasPrefix(plainPunctuation(trim(line)), `"`) {
			best, found = r, true
		}
		if complete {
			break
		}
	}
	return best, found
}

// repair reads one logical line. The entry is complete unless its unused last field is missing.
func repair(text string) (r recovery, complete, ok bool) {
	if r.entry, ok = registryReads(text); ok && !strings.HasSuffix(text, `\`) {
		return r, true, true
	}
	if straight := plainPunctuation(text); straight != text {
		text = straight
		r.repairs = append(r.repairs, defect{
			"the registry drops the entry because it has curly quotes or special spaces, as copied from a web page or document",
			`retype them as " and plain spaces`,
		})
	}
	fields, unclosed := splitFields(text)
	folded := foldKeywords(fields)
	if !slices.Equal(folded, fields) {
		r.repairs = append(r.repairs, defect{"the registry drops the entry because its keywords have capital letters", "write fields 2 to 4 in lower case"})
	}
	if len(folded) == fieldCount-1 {
		folded = append(folded, "")
		r.repairs = append(r.repairs, defect{"the registry drops the entry because its eighth field is missing", `add "" at the end`})
	}
	entry, _, bad := entryOf(folded)
	r.entry = entry
	return r, len(fields) == fieldCount && !strings.HasSuffix(text, `\`), bad == nil && unclosed == ""
}

// edgeRepairs names what trim removes from a line although the registry does not.
func edgeRepairs(line string) (repairs []defect) {
	line, marked := strings.CutPrefix(line, byteOrderMark)
	if marked {
		repairs = append(repairs, defect{"the registry takes the byte order mark for part of the entry, so the name is never found", withoutMark})
	}
	if strings.HasSuffix(line, "\r") {
		repairs = append(repairs, defect{"the registry drops the entry because its line ends in CRLF", "save the file with Unix (LF) line endings, or run dos2unix on it"})
	}
	if line = strings.Trim(strings.TrimRight(line, "\r"), " \t"); line != trim(line) {
		repairs = append(repairs, defect{"the registry loses the entry because of an invisible character at an end of the line", "delete it"})
	}
	return repairs
}

func startsEntry(line string) bool {
	fields, _ := splitFields(plainPunctuation(trim(line)))
	return len(fields) > 1 && apiPattern.MatchString(strings.ToLower(fields[1]))
}

func continuesEntry(line string) bool {
	line = trim(line)
	return line != "" && line[0] != '#' && !startsEntry(line)
}

func invisible(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || unicode.IsControl(r)
}

func trim(text string) string { return strings.TrimFunc(text, invisible) }

// plainPunctuation undoes what word processors and web pages do to quotes and spaces.
func plainPunctuation(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '“' || r == '”' || r == '„':
			return '"'
		case r != '\t' && invisible(r):
			return ' '
		}
		return r
	}, text)
}

// foldKeywords lowers the case of the API version, thread safety and default fields.
func foldKeywords(fields []string) []string {
	folded := slices.Clone(fields)
	for i := 1; i < min(len(folded), 4); i++ {
		folded[i] = strings.ToLower(folded[i])
	}
	return folded
}
