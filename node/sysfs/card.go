package sysfs

import (
	"fmt"
	"slices"
	"strings"
)

// bridgeBoards are the board IDs with which NVSwitch bridges have been reported.
var bridgeBoards = []string{"MT_0000001121", "NVD0000000079"}

// ManagesNVSwitch reports whether d is a function of the adapter that manages a GPU board's NVSwitches.
// It reads the vital product data of the card's functions, which is slow. Where that is hidden, as from
// all but root, the board ID decides.
func (d Device) ManagesNVSwitch() bool {
	const functions = 8
	own, _ := d.Function()
	card, _, _ := strings.Cut(own.Name(), ".")
	readable := false
	for function := range functions {
		data := own.Sub("..", fmt.Sprint(card, ".", function)).Text("vpd")
		if strings.Contains(data, "SW_MNG") {
			return true
		}
		readable = readable || data != ""
	}
	return !readable && slices.Contains(bridgeBoards, d.BoardID())
}
