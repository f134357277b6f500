package report

import (
	"fmt"
	"slices"
	"strings"
)

// maxListed is the most items that a sentence lists.
const maxListed = 4

// list joins the first few items as in "a, b, c and 7 more".
func list(items []string) string {
	if len(items) > maxListed {
		items = append(slices.Clone(items[:maxListed-1]), fmt.Sprintf("%d more", len(items)-maxListed+1))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func railNames(rails []int32) string {
	names := make([]string, len(rails))
	for i, rail := range rails {
		names[i] = fmt.Sprint(rail)
	}
	return prefixed(either(len(rails) == 1, "rail ", "rails "), list(names))
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// prefixed returns prefix and text, or nothing if there is no text.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// sentences joins those that are not empty, each with its full stop.
func sentences(all ...string) string {
	var kept []string
	for _, sentence := range all {
		if sentence != "" {
			kept = append(kept, strings.TrimSuffix(sentence, ".")+".")
		}
	}
	return strings.Join(kept, " ")
}
