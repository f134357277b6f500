package sysfs

import "strconv"

const fullMember = 0x8000

// PKeyIndex finds a partition in the port's table, as a full member if the port is one.
// Each entry that it reads is a firmware command on some adapters.
func (p Port) PKeyIndex(pkey uint16) (index int, found bool) {
	table := p.Sub("pkeys")
	for i := 0; ; i++ {
		entry, ok := table.Number(strconv.Itoa(i))
		if !ok {
			return index, found
		}
		if uint16(entry) == pkey|fullMember {
			return i, true
		}
		if uint16(entry) == pkey&^fullMember && !found {
			index, found = i, true
		}
	}
}
