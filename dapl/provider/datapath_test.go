//go:build rdma

package provider_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
)

// reap polls until n successful completions have come.
func (e *endpoint) reap(events []dapl.Event, n int) {
	for n > 0 {
		got, err := e.completions.Poll(events)
		if err != nil || e.ctx.Err() != nil || got > 0 && events[got-1].Status != dapl.Success {
			e.t.Fatalf("%d completions short: %v, %v", n, err, e.Err())
		}
		n -= got
	}
}

func TestPostAndCompletionAllocateNothing(t *testing.T) {
	for _, params := range everyCM {
		client, server := connectedPair(t, open(t, params), open(t, params))
		send := dapl.Request{Op: dapl.Send, Segments: []dapl.Segment{client.buf.Segment(0, 8)}}
		recv := dapl.Recv{Segments: []dapl.Segment{server.buf.Segment(0, 8)}}
		events := make([]dapl.Event, 1)
		allocations := testing.AllocsPerRun(50, func() {
			if _, err := server.PostRecv(recv); err != nil {
				t.Fatal(err)
			}
			if _, err := client.Post(send); err != nil {
				t.Fatal(err)
			}
			client.reap(events, 1)
			server.reap(events, 1)
		})
		if allocations != 0 {
			t.Errorf("%s: a message costs %v allocations", params, allocations)
		}
	}
}

func TestABatchCrossesIntoCOnce(t *testing.T) {
	crossings := func(do func()) int64 {
		before := runtime.NumCgoCall()
		do()
		return runtime.NumCgoCall() - before
	}
	for _, params := range everyCM {
		client, server := connectedPair(t, open(t, params), open(t, params))
		write := dapl.Request{Op: dapl.RDMAWrite, Segments: []dapl.Segment{client.buf.Segment(0, 8)}, Remote: server.buf.Remote(0)}
		batch, events := slices.Repeat([]dapl.Request{write}, 100), make([]dapl.Event, 16)

		// The count is the whole process's, so the least of several is taken.
		var posts, polls []int64
		for range 3 {
			posts = append(posts, crossings(func() {
				_, err := client.Post(batch...)
				must(t, err)
			}))
			client.reap(events, len(batch))
			polls = append(polls, crossings(func() {
				_, err := client.completions.Poll(events)
				must(t, err)
			}))
		}
		if slices.Min(posts) != 1 || slices.Min(polls) != 1 {
			t.Errorf("%s: posts crossed %v times and polls %v, want once each", params, posts, polls)
		}
	}
}
