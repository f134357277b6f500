package bundle

import "regexp"

// credentials match what a log or a quoted error might hold. No match spans a quotation mark or a part
// of an escape, so JSON stays valid. Each begins with fixed text, which keeps the search fast.
var credentials = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=]|\\[nr])*(?:-----END [A-Z ]*PRIVATE KEY-----)?`), "REDACTED"},
	{regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`), "REDACTED"}, // a JSON Web Token, as of a service account
	{regexp.MustCompile(`Bearer [\w.~+/=-]+`), "Bearer REDACTED"},
	{regexp.MustCompile(`://[^\s"\\/@]+@`), "://REDACTED@"}, // a URL's user and password
}

// redact is the second guard. The first is that no object which holds credentials is collected.
func redact(text []byte) []byte {
	for _, c := range credentials {
		if c.pattern.Match(text) { // spares a large report the copy
			text = c.pattern.ReplaceAllLiteral(text, []byte(c.replacement))
		}
	}
	return text
}
