// Package display words figures and foreign text for people.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Rate gives a bandwidth as in "97.5 Gb/s".
func Rate(bitsPerSecond int64) string {
	return scaled(float64(bitsPerSecond), "b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s")
}

// Latency gives a time as in "1.85 us".
func Latency(nanoseconds int64) string {
	return scaled(float64(nanoseconds), "ns", "us", "ms", "s")
}

// scaled gives value to three figures in one of units, each a thousand times the one before.
func scaled(value float64, units ...string) string {
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", value, units[0])
}

// Percent gives a share to two figures, as in "0.042%".
func Percent(part, whole int64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", 100*float64(part)/float64(max(whole, 1))), 64) // what %g prints is a number
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// Plural counts nouns as in "1 port" and "2 ports".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Line makes text safe for one line of a terminal: it cannot move the cursor or pose as more lines.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
