package dapltest

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// The most that a server gives to all its clients together. It also keeps their buffers within
// half the memory of its machine or container.
const (
	MaxClients     = 64
	MaxThreads     = 1024
	MaxConnections = 4096
	MaxMemory      = 4 << 30
)

type usage struct{ clients, threads, connections, memory int }

func (t *test) usage() usage {
	connections := t.cmd.Connections()
	return usage{threads: max(t.cmd.Threads, 1), connections: connections, memory: connections*t.connMemory + t.sharedMemory}
}

// A budget limits the resources of all of a server's clients together.
type budget struct {
	mu          sync.Mutex
	limit, used usage
}

func newBudget() *budget {
	return &budget{limit: usage{MaxClients, MaxThreads, MaxConnections, min(MaxMemory, memorySize()/2)}}
}

func (b *budget) reserve(want usage) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range []struct {
		name              string
		want, used, limit int
	}{
		{"clients", want.clients, b.used.clients, b.limit.clients},
		{"threads", want.threads, b.used.threads, b.limit.threads},
		{"endpoints", want.connections, b.used.connections, b.limit.connections},
		{"bytes of buffers", want.memory, b.used.memory, b.limit.memory},
	} {
		if r.want > r.limit-r.used {
			return causeErrorf(cause.Resources, "the server's limit is %d %s, of which %d are in use and %d more are wanted; "+
				"ask for less, or try again when other tests have ended", r.limit, r.name, r.used, r.want)
		}
	}
	b.used.add(want, 1)
	return nil
}

func (b *budget) release(u usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used.add(u, -1)
}

func (u *usage) add(other usage, sign int) {
	u.clients += sign * other.clients
	u.threads += sign * other.threads
	u.connections += sign * other.connections
	u.memory += sign * other.memory
}

// memorySize returns the bytes of memory in the machine, or its container's limit if that is less.
func memorySize() int {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // fails only for a bad pointer
	size := int(info.Totalram) * int(info.Unit)
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // absent outside a container, and "max" without a limit
	if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
		return min(size, limit)
	}
	return size
}
