// Package bounded limits what goes into a status or a report, so that each fits in one object.
package bounded

import (
	"encoding/json"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Message shortens a sentence or a few. The result also fits an event's note, of 1 KiB.
func Message(text string) string { return Text(text, 768) }

// Log keeps the last lines of a log that fit.
func Log(text string) string {
	const limit = 1024
	for len(text) > limit*7/8 { // which leaves room for JSON's escapes
		_, rest, more := strings.Cut(text, "\n")
		if !more {
			break
		}
		text = rest
	}
	return Text(text, limit)
}

// Word shortens what should be one word.
func Word[T ~string](word T) T { return T(Text(string(word), 32)) }

// Text shortens text until it takes at most limit bytes as JSON.
func Text(text string, limit int) string {
	if text == "" {
		return ""
	}
	for keep := min(len(text), limit); ; keep = keep * 9 / 10 {
		short := strings.ToValidUTF8(text[:keep], "")
		if keep < len(text) {
			short += "..."
		}
		if encoded, err := json.Marshal(short); err == nil && len(encoded) <= limit {
			return short
		}
	}
}

// List returns at most the first limit elements of list.
func List[T any](list []T, limit int) []T { return list[:min(len(list), limit)] }

// NotTested says why node is left out.
func NotTested(node string, reason v1alpha1.NotTestedReason, message string) v1alpha1.NotTested {
	return v1alpha1.NotTested{Node: node, Reason: reason, Message: Message(message)}
}
