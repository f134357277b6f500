package cabi

// #include "cabi.h"
import "C"

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

type cno struct {
	header
	*dapl.CNO

	mu      sync.Mutex
	agent   *agent
	backlog []*evd // attached while their event caches held events, which package dapl cannot see
}

func (n *cno) unwrap() *dapl.CNO { return n.CNO }

// An agent is a function of the program's, to be called once, at the CNO's next event.
type agent struct {
	function, data handle
	cancel         context.CancelFunc
}

//export daplgo_cno_create
func daplgo_cno_create(h, function, data C.uintptr_t, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		if err := clearOut(out, 3); err != nil {
			return err
		}
		inner, err := a.NewCNO()
		if err != nil {
			return err
		}
		n := &cno{CNO: inner}
		if *out, err = a.newHandle(n, C.DAT_HANDLE_TYPE_CNO, inner); err == nil {
			n.setAgent(function, data)
		}
		return err
	})
}

//export daplgo_cno_modify_agent
func daplgo_cno_modify_agent(h, function, data C.uintptr_t) C.DAT_RETURN {
	return with(h, func(n *cno) error { n.setAgent(function, data); return nil })
}

func (n *cno) cleanup() { n.setAgent(0, 0) }

func (n *cno) setAgent(function, data handle) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.agent != nil {
		n.agent.cancel()
		n.agent = nil
	}
	if function == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	a := &agent{function, data, cancel}
	n.agent = a
	C.daplgo_count_agents(1)
	go contain.Run(func() {
		defer C.daplgo_count_agents(-1)
		defer cancel()
		if ready, err := n.next(ctx); err != nil {
			returnCode(err)
		} else if n.removeAgent(a) {
			C.daplgo_call_agent(function, data, ready)
		}
	})
}

// removeAgent reports whether a was still the CNO's agent.
func (n *cno) removeAgent(a *agent) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.agent != a {
		return false
	}
	n.agent = nil
	return true
}

func (n *cno) addBacklog(e *evd) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.backlog = append(n.backlog, e)
}

// next waits for an EVD that has events.
func (n *cno) next(ctx context.Context) (handle, error) {
	if e := n.nextBacklogged(); e != nil {
		return e.handle(), nil
	}
	ready, err := n.Wait(ctx)
	return n.ia.handleOf(ready), err
}

func (n *cno) nextBacklogged() *evd {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.backlog = slices.DeleteFunc(n.backlog, func(e *evd) bool { return e.cached() == 0 || e.CNO() != n.CNO })
	if i := slices.IndexFunc(n.backlog, (*evd).Enabled); i >= 0 {
		return n.backlog[i]
	}
	return nil
}

// See [block] for pending.
//
//export daplgo_cno_wait
func daplgo_cno_wait(h C.uintptr_t, nanoseconds C.int64_t, out, pending *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(n *cno) (err error) {
		if err := clearOut(out, 3); err != nil {
			return err
		}
		var ready handle
		*out, err = block(time.Duration(nanoseconds), pending, func(ctx context.Context) (err error) {
			ready, err = n.next(ctx)
			return err
		}, func(err error) (handle, error) {
			if errors.Is(err, dapl.TimeoutExpired) {
				return 0, errEmpty // what DAT prescribes for a CNO
			}
			return ready, err
		})
		return err
	})
}

//export daplgo_cno_query
func daplgo_cno_query(h C.uintptr_t, out *C.DAT_CNO_PARAM) C.DAT_RETURN {
	return with(h, func(n *cno) error {
		if err := storeRequired(out, 3, C.DAT_CNO_PARAM{}); err != nil {
			return err
		}
		storePointer(&out.ia_handle, n.ia.publicHandle())
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.agent != nil {
			out.proxy_type = C.DAT_PROXY_TYPE_AGENT
			proxy := member[C.DAT_OS_WAIT_PROXY_AGENT](&out.proxy)
			storePointer(&proxy.proxy_agent_func, n.agent.function)
			storePointer(&proxy.instance_data, n.agent.data)
		}
		return nil
	})
}

//export daplgo_cno_free
func daplgo_cno_free(h C.uintptr_t) C.DAT_RETURN { return with(h, free[*cno]) }
