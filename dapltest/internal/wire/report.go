package wire

import (
	"fmt"
	"strings"
	"unicode"
)

// MaxReportSize bounds an encoded [Report]. With its headers it is under 1000 bytes.
const MaxReportSize = 768

// ReportKind says what a [Report] reports.
type ReportKind uint8

// Each end sends exactly one Passed or Failed. Before that, the client sends Heartbeat while data
// moves.
const (
	Heartbeat ReportKind = iota + 1
	Passed
	Failed
)

// A Report goes over the control connection, which two of our own ends keep open during the test.
type Report struct {
	Kind                  ReportKind
	Stage, Cause, Message string // if Failed; the first two are single words
}

// Encode returns the kind and then the texts, cutting the message to fit.
func (r Report) Encode() []byte {
	message := fmt.Appendf([]byte{byte(r.Kind)}, "%s %s %s", r.Stage, r.Cause, r.Message)
	return message[:min(len(message), MaxReportSize)]
}

// DecodeReport reads a report. Its texts are safe to print, and its kind is zero if it is empty.
func DecodeReport(message []byte) (r Report) {
	if len(message) == 0 {
		return r
	}
	r.Kind = ReportKind(message[0])
	r.Stage, r.Message, _ = strings.Cut(printable(message[1:]), " ")
	r.Cause, r.Message, _ = strings.Cut(r.Message, " ")
	return r
}

func printable(text []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, string(text))
}
