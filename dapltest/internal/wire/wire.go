// Package wire encodes dapltest's messages.
//
// With a stock peer they are the C structures of stock dapltest, protocol version 6, as a
// little-endian 64-bit machine lays them out. Two of our own ends recognise each other by the
// private data of the control connection, and then use short messages, which cross a path that
// drops large packets.
package wire

import (
	"bytes"
	"encoding/binary"
)

// Sizes of messages, which stock dapltest checks exactly.
const (
	ControlSize = 8192
	SyncSize    = 64
)

// TransactionPrivateData is the private data of each connection of a transaction test.
const TransactionPrivateData = "DAPL and RDMA rule! Test 4321."

// Magic is the private data of our own control connections, in both directions of the handshake. The
// last byte is the revision: ends that differ in it treat each other as stock.
const Magic = "kdaplt\x00\x02"

// HasMagic reports whether private data, which the wire may have padded, is [Magic].
func HasMagic(privateData []byte) bool { return bytes.HasPrefix(privateData, []byte(Magic)) }

var order = binary.LittleEndian

// put and get take fixed-size structures and buffers that are long enough, so they cannot fail.
func put[T any](buf []byte, message T) { _, _ = binary.Encode(buf, order, message) }

func get[T any](buf []byte) (message T) {
	_, _ = binary.Decode(buf, order, &message)
	return message
}
