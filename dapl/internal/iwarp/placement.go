package iwarp

import (
	"errors"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
)

// place copies buffered payload, and reports whether that was all of it. Some
// programs spin on the last byte of a buffer, so it is stored after the others;
// the atomic operation keeps weakly ordered processors from undoing that.
func (r *receiver) place() bool {
	for r.frame.left > 0 && len(r.unread) > 0 {
		dst, region := r.holdNext(min(r.frame.left, len(r.unread)))
		if region == nil {
			return false
		}
		last := len(dst) - 1
		err := touch(func() {
			copy(dst[:last], r.unread)
			r.barrier.Add(1)
			dst[last] = r.unread[last]
		})
		region.release()
		if err != nil {
			r.onSinkError(err)
			return false
		}
		r.unread = r.unread[len(dst):]
		r.placed(len(dst))
	}
	return r.frame.left == 0
}

// holdNext holds where the next bytes of payload go, or ends the connection.
func (r *receiver) holdNext(limit int) ([]byte, *region) {
	dst, region, err := r.pd.hold(within(r.frame.list, r.frame.offset, limit), r.frame.need)
	if err != nil {
		r.onSinkError(err)
	}
	return dst, region
}

func (r *receiver) placed(n int) {
	r.frame.left -= n
	r.frame.offset += uint32(n)
}

// fill reads once, and returns how many bytes came.
func (r *receiver) fill() int {
	if r.buffer == nil {
		r.buffer = frameBuffers.get()
	}
	if cap(r.unread) != len(r.buffer) {
		r.unread = append(r.buffer[:0], r.unread...)
	}
	var direct []byte
	want := readSize
	switch {
	case r.frame.open && r.frame.left >= largeFrame:
		var region *region
		if direct, region = r.holdNext(r.frame.left - 1); region == nil { // place stores the last byte
			return 0
		}
		defer region.release()
		want = readAhead
	case !r.frame.open && r.crc && len(r.unread) >= wire.LengthSize:
		if missing := wire.FrameSize(r.unread) - len(r.unread); missing >= largeFrame {
			want = missing + readAhead
		}
	}
	n, err := r.socket.read(direct, r.buffer[len(r.unread):][:want])
	if errors.Is(err, syscall.EFAULT) {
		r.onSinkError(errUnmapped)
		return 0
	} else if err != nil {
		r.onReadError(err)
		return 0
	}
	inPlace := min(n, len(direct))
	r.placed(inPlace)
	r.unread = r.unread[:len(r.unread)+n-inPlace]
	return n
}
