package datconf

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// Parse reads the content of a dat.conf; path only labels messages. Faults in the
// content are not errors but [File.Problems].
func Parse(path string, data []byte) (*File, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("read %s: %w", path, ErrTooLarge)
	}
	f := &File{Path: path}
	lines, err := f.splitLines(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	for i := 0; i < len(lines); {
		i += f.readEntry(i+1, lines[i:])
	}
	f.lint(lines)
	return f, nil
}

// splitLines returns the lines as the registry sees them. A file of which the
// registry can read nothing is reported once, and then treated as if converted.
func (f *File) splitLines(data []byte) ([]string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	text := string(data)
	if !bytes.HasSuffix(data, decoded) {
		text = string(decoded)
		f.report(Error, 1, "", defect{"the file is UTF-16, so the registry finds no entry in it", "save it as UTF-8 with no byte order mark"})
	}
	if !strings.Contains(text, "\n") && strings.Contains(strings.TrimRight(text, "\r"), "\r") {
		text = strings.ReplaceAll(text, "\r", "\n")
		f.report(Error, 1, "", defect{"lines end in a carriage return alone, so the registry sees one long line", "save the file with Unix (LF) line endings"})
	}
	return strings.Split(text, "\n"), nil
}

// readEntry reads what starts at lines[0], which is line number, and returns how many lines it took.
func (f *File) readEntry(number int, lines []string) int {
	if fields, unclosed := splitFields(trim(lines[0])); len(fields) == 0 && unclosed == "" {
		if strings.HasPrefix(lines[0], byteOrderMark) {
			f.report(Warning, number, "", defect{"the registry prints an error for the byte order mark, but loses no entry", withoutMark})
		}
		return 1
	}
	r, ok := recoverEntry(lines)
	if !ok {
		f.reportUnreadable(number, lines[0])
		return 1
	}
	if stock, ok := registryReads(lines[0]); !ok || stock.Name != r.entry.Name {
		f.report(Error, number, r.entry.Name, r.repairs...)
	}
	r.entry.Line = number
	f.Entries = append(f.Entries, r.entry)
	return r.lines
}

func (f *File) reportUnreadable(number int, line string) {
	fields, unclosed := splitFields(plainPunctuation(trim(line)))
	if !resemblesEntry(line) || len(fields) == 0 {
		f.report(Warning, number, "", defect{"the registry skips this line, which is neither an entry nor a comment", "delete it or start it with #"})
		return
	}
	_, at, bad := entryOf(foldKeywords(fields))
	if bad == nil || unclosed != "" && at == len(fields) {
		bad = &defect{"the registry drops the entry because a quote is not closed", `close the quote, and write a backslash inside quotes as \\`}
	}
	f.report(Error, number, fields[0], *bad)
}

// resemblesEntry tells a damaged entry from stray prose, such as the tail of a wrapped comment.
func resemblesEntry(line string) bool {
	line = strings.ToLower(line)
	return startsEntry(line) || strings.Contains(line, "threadsafe") || strings.Contains(line, ".so") || strings.Contains(line, API)
}
