package datconf

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Render writes a dat.conf that starts with comment, if there is one, and that the
// stock registry reads back as exactly these entries. No value can add a field or a
// line: it is quoted as needed, and refused if the format has no way to hold it.
func Render(comment string, entries []Entry) ([]byte, error) {
	var text []byte
	for line := range strings.Lines(comment) {
		text = fmt.Appendln(text, strings.TrimSpace("# "+plainPunctuation(line)))
	}
	for _, e := range entries {
		if err := e.validate(); err != nil {
			return nil, fmt.Errorf("render dat.conf entry %s: %w", displayName(e.Name), err)
		}
		text = fmt.Appendln(text, e)
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("render %d entries: %w", len(entries), ErrTooLarge)
	}
	return text, nil
}

// ValidateName says why name cannot be an entry's, or returns nil.
func ValidateName(name string) error {
	switch {
	case name == "":
		return errors.New("an adapter name cannot be empty")
	case len(name) > maxNameLength:
		return fmt.Errorf("an adapter name has at most %d bytes, not %d", maxNameLength, len(name))
	}
	return validateText(name)
}

func validateText(value string) error {
	if !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return fmt.Errorf("%.80q has a line break, a control character or bytes that are not UTF-8, which a dat.conf cannot hold", value)
	}
	return nil
}

func (e Entry) validate() error {
	err := errors.Join(ValidateName(e.Name), validateText(e.Library), validateText(e.ProviderVersion),
		validateText(e.IAParams), validateText(e.PlatformParams))
	switch {
	case err != nil:
		return err
	case !apiPattern.MatchString(e.API):
		return fmt.Errorf("API version %.40q is not of the form %s", e.API, API)
	case e.Library == "":
		return errors.New("it names no library")
	case !providerVersionPattern.MatchString(e.ProviderVersion):
		return fmt.Errorf("provider version %.40q is not of the form dapl.2.0", e.ProviderVersion)
	}
	return nil
}

// String returns the entry as a line, for display. Files are written with [Render], which checks the values.
func (e Entry) String() string {
	threadSafety, choice := "nonthreadsafe", "default"
	if e.ThreadSafe {
		threadSafety = "threadsafe"
	}
	if e.NonDefault {
		choice = "nondefault"
	}
	return strings.Join([]string{
		word(e.Name), word(e.API), threadSafety, choice, word(e.Library), word(e.ProviderVersion),
		quote(e.IAParams), quote(e.PlatformParams),
	}, " ")
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(value string) string { return `"` + escaper.Replace(value) + `"` }

// word quotes value only if it needs it.
func word(value string) string {
	if value == "" || strings.ContainsAny(value, `"\#`) || strings.ContainsFunc(value, invisible) {
		return quote(value)
	}
	return value
}
