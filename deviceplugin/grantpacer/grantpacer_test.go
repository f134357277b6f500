package grantpacer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func withPods(count int) v1alpha1.RDMANodeStatus {
	var status v1alpha1.RDMANodeStatus
	for i := range count {
		status.Grants = append(status.Grants, v1alpha1.Grant{PodUID: types.UID(fmt.Sprint(i)), Container: "main", Resource: "kubedapl.io/ib"})
	}
	return status
}

func TestEachPodCostsOneWriteOfBoundedSize(t *testing.T) {
	const interval = 2 * time.Second
	for _, pods := range []int{shortList, 100, 1000} {
		var creates atomic.Int64
		pacer := Pacer{Create: func(context.Context, *v1alpha1.RDMAGrant) error {
			creates.Add(1)
			return nil
		}}
		var seen v1alpha1.RDMANodeStatus
		lists, entries := 0, 0
		for i := 1; i <= pods; i++ {
			want := withPods(i)
			wait, err := pacer.Postpone(t.Context(), time.Unix(0, 0).Add(time.Duration(i)*interval), seen, want)
			if err != nil {
				t.Fatal(err)
			}
			if wait == 0 {
				seen, lists, entries = want, lists+1, entries+i
			}
		}
		if created := int(creates.Load()); lists+created != pods || entries > 10*pods || pods == shortList && created > 0 {
			t.Errorf("%d pods took %d RDMAGrants, and %d lists with %d entries in all", pods, created, lists, entries)
		}
	}
}

func TestWhatCannotWaitIsWrittenAtOnce(t *testing.T) {
	type status = v1alpha1.RDMANodeStatus
	refused := errors.New("exceeded quota")
	for name, c := range map[string]struct {
		change   func(*status)
		create   error
		postpone bool
	}{
		"a new pod":           {change: func(*status) {}, postpone: true},
		"a pod has ended":     {change: func(s *status) { s.Grants = s.Grants[:5] }, create: refused, postpone: true},
		"a runner":            {change: func(s *status) { s.Grants[50].Resource = v1alpha1.ResourceProbe }, create: refused, postpone: true},
		"a port has changed":  {change: func(s *status) { s.Summary = "ib 7/8" }},
		"a pod with no UID":   {change: func(s *status) { s.Grants[50].PodUID = "" }},
		"a refused RDMAGrant": {change: func(*status) {}, create: refused},
	} {
		pacer := Pacer{Create: func(context.Context, *v1alpha1.RDMAGrant) error { return c.create }}
		now, seen, want := time.Unix(0, 0), withPods(50), withPods(51)
		if wait, err := pacer.Postpone(t.Context(), now, status{}, seen); wait != 0 || err != nil {
			t.Fatalf("the first write waits %s, with error %v", wait, err)
		}
		c.change(&want)
		wait, err := pacer.Postpone(t.Context(), now, seen, want)
		if (wait > 0) != c.postpone || !c.postpone && !errors.Is(err, c.create) {
			t.Errorf("%s: waits %s, with error %v", name, wait, err)
		}
	}
}
