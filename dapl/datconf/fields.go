package datconf

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	fieldCount    = 8
	maxNameLength = 255
)

// The stock registry takes missing digits for 0 and ignores leading zeros.
var (
	apiPattern             = regexp.MustCompile(`^([uk])0*(\d*)\.0*(\d*)$`)
	providerVersionPattern = regexp.MustCompile(`^[^.]+\.\d+\.\d+$`)
)

// splitFields cuts a line into fields exactly as the stock registry does. If a
// quote is never closed, it returns the fields before it and the text from it on.
func splitFields(line string) (fields []string, unclosed string) {
	for {
		line = strings.TrimLeft(line, " \t")
		if line == "" || line[0] == '#' {
			return fields, ""
		}
		end := fieldEnd(line)
		field := line[:end]
		if field[0] == '"' {
			if end == 1 || field[end-1] != '"' {
				return fields, field
			}
			field = unescape(field[1 : end-1])
		}
		field, _, _ = strings.Cut(field, "\x00") // the registry keeps C strings
		fields = append(fields, field)
		line = line[end:]
	}
}

// fieldEnd finds the end of the field that starts text. A quote ends even a field that did not begin with one.
func fieldEnd(text string) int {
	quoted, escaped := text[0] == '"', false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case !quoted && (c == ' ' || c == '\t'):
			return i
		case c == '"' && !escaped:
			return i + 1
		default:
			escaped = c == '\\' && !escaped
		}
	}
	return len(text)
}

func unescape(text string) string {
	plain := make([]byte, 0, len(text))
	escaped := false
	for _, c := range []byte(text) {
		if escaped = c == '\\' && !escaped; !escaped {
			plain = append(plain, c)
		}
	}
	return string(plain)
}

// entryOf applies the stock registry's rules to the fields of a line. When they
// fail, it also returns the index of the field at which the registry gives up.
func entryOf(fields []string) (e Entry, at int, bad *defect) {
	for i, field := range fields[:min(len(fields), fieldCount)] {
		if want := e.setField(i, field); want != "" {
			return Entry{}, i, &defect{fmt.Sprintf("the registry drops the entry because field %d is %.40q", i+1, field), "write " + want}
		}
	}
	if len(fields) != fieldCount {
		return Entry{}, min(len(fields), fieldCount), &defect{
			fmt.Sprintf("the registry drops the entry because it has %d fields, not %d", len(fields), fieldCount),
			`write one line of the form NAME u2.0 nonthreadsafe default LIBRARY dapl.2.0 "DEVICE PORT" ""`,
		}
	}
	return e, 0, nil
}

// setField stores field i, or says what belongs there. Keywords match by prefix, as in the registry.
func (e *Entry) setField(i int, field string) (want string) {
	switch i {
	case 0:
		e.Name = field
	case 1:
		m := apiPattern.FindStringSubmatch(field)
		if m == nil {
			return "the API version, " + API
		}
		e.API = m[1] + max(m[2], "0") + "." + max(m[3], "0")
	case 2:
		if e.ThreadSafe = strings.HasPrefix(field, "threadsafe"); !e.ThreadSafe && !strings.HasPrefix(field, "nonthreadsafe") {
			return "nonthreadsafe"
		}
	case 3:
		if e.NonDefault = strings.HasPrefix(field, "nondefault"); !e.NonDefault && !strings.HasPrefix(field, "default") {
			return "default"
		}
	case 4:
		e.Library = field
	case 5:
		if e.ProviderVersion = field; !providerVersionPattern.MatchString(field) {
			return "a provider version such as dapl.2.0, and quote a library path that has spaces"
		}
	case 6:
		e.IAParams = field
	default:
		e.PlatformParams = field
	}
	return ""
}

// registryReads returns the entry that the stock registry finds in a line.
func registryReads(line string) (Entry, bool) {
	fields, unclosed := splitFields(line)
	e, _, bad := entryOf(fields)
	return e, bad == nil && unclosed == ""
}

// registryStopsAt reports whether the stock registry reads nothing after a line.
// That happens when it meets an unclosed quote while skipping the rest of a bad
// entry, and when a quote is a line's last byte, which overruns its buffer.
func registryStopsAt(line string) bool {
	fields, unclosed := splitFields(line)
	if unclosed == "" {
		return false
	}
	_, at, bad := entryOf(fields)
	return unclosed == `"` || bad != nil && at < len(fields)
}
