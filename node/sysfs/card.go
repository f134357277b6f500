package sysfs

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// nvSwitchMark is in the vital product data of an adapter that manages NVSwitches.
const nvSwitchMark = "SW_MNG"

// bridgeBoards are the board IDs with which NVSwitch bridges have been reported.
var bridgeBoards = []string{"MT_0000001121", "NVD0000000079"}

// ManagesNVSwitch reports whether d is a function of the adapter that manages a GPU board's NVSwitches.
// It reads the vital product data of the card's functions, which is slow. Where that is hidden, as from
// all but root, the board ID decides.
func (d Device) ManagesNVSwitch() bool {
	readable := false
	for _, data := range d.productData() {
		if strings.Contains(data, nvSwitchMark) {
			return true
		}
		readable = true
	}
	return !readable && slices.Contains(bridgeBoards, d.BoardID())
}

// productData yields each function of d's card whose vital product data can be read, with that data.
func (d Device) productData() iter.Seq2[Dir, string] {
	const functions = 8
	own, _ := d.Function()
	card, _, _ := strings.Cut(own.Name(), ".")
	return func(yield func(Dir, string) bool) {
		for number := range functions {
			function := own.Sub("..", fmt.Sprint(card, ".", number))
			if data := function.Text("vpd"); data != "" && !yield(function, data) {
				return
			}
		}
	}
}
