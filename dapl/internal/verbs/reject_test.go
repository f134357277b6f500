package verbs

import (
	"bytes"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func TestConsumerRejectionDiffersFromKernelRejection(t *testing.T) {
	padded := func(size int, b string) []byte { return append([]byte(b), make([]byte, size-len(b))...) }
	const header, reset, refused = "\x02\x00\x02\x00", -int(syscall.ECONNRESET), -int(syscall.ECONNREFUSED)
	for name, c := range map[string]struct {
		status int
		data   []byte
		kind   transport.ConnKind
		reason []byte
	}{
		"InfiniBand, rejected":     {28, padded(148, header+"busy"), transport.PeerRejected, padded(108, "busy")},
		"InfiniBand, no reason":    {28, padded(148, header), transport.PeerRejected, padded(108, "")},
		"InfiniBand, process died": {28, padded(148, ""), transport.Refused, nil},
		"InfiniBand, no listener":  {8, padded(148, ""), transport.Refused, nil},
		"InfiniBand, timed out":    {4, padded(148, ""), transport.Unreachable, nil},
		"InfiniBand, stale":        {10, padded(148, "x"), transport.Refused, nil},
		"siw, rejected":            {reset, []byte(header), transport.PeerRejected, nil},
		"siw, process died":        {reset, nil, transport.Refused, nil},
		"iWARP, rejected":          {refused, []byte(header + "busy"), transport.PeerRejected, []byte("busy")},
		"iWARP, not DAPL":          {refused, []byte("busy"), transport.PeerRejected, []byte("busy")},
		"iWARP, no listener":       {refused, nil, transport.Refused, nil},
	} {
		got := rejection(c.status, c.data)
		if got.Kind != c.kind || !bytes.Equal(got.PrivateData, c.reason) || (got.Err != nil) != (c.kind != transport.PeerRejected) {
			t.Errorf("%s: got %+v, want kind %d with %q", name, got, c.kind, c.reason)
		}
	}
}
