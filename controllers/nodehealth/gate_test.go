package nodehealth

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// e2e/sim runs the reconcilers against an API server, with the chart's rights.

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

func TestTheGate(t *testing.T) {
	ports := []v1alpha1.Port{{Transport: "ib", Pool: "ib", Healthy: true}, {Transport: "roce", Pool: "roce", Healthy: true}}
	pass := func(pool string, age time.Duration, partial bool) v1alpha1.LastTest {
		return v1alpha1.LastTest{Pool: pool, Phase: v1alpha1.PhasePassed, Time: ago(age), Partial: partial}
	}
	type tests = []v1alpha1.LastTest
	gated, through := gate{tainted: true, marked: true}, gate{marked: true}
	for _, c := range []struct {
		name         string
		age          time.Duration
		ports        []v1alpha1.Port
		tests        tests
		before, want gate
	}{
		{"an older node", 2 * time.Hour, ports, nil, gate{}, gate{}},
		{"an older node that a person has tainted", 2 * time.Hour, ports, nil, gate{tainted: true}, gated},
		{"a node that has just joined", 0, nil, nil, gate{}, gated},
		{"one whose plugin never comes", pluginTimeout, nil, nil, gated, gate{}},
		{"one whose ports come later still", 2 * pluginTimeout, ports, nil, gate{}, gated},
		{"one pool passed", time.Minute, ports, tests{pass("ib", 0, false)}, gated, gated},
		{"one in part", time.Minute, ports, tests{pass("ib", 0, false), pass("roce", 0, true)}, gated, gated},
		{"one before it rejoined", time.Minute, ports, tests{pass("ib", 0, false), pass("roce", time.Hour, false)}, gated, gated},
		{"both", time.Minute, ports, tests{pass("ib", 0, false), pass("roce", 0, false)}, gated, through},
		{"one that a person has let through", time.Minute, ports, nil, through, through},
	} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: ago(c.age)}}
		rdma := &v1alpha1.RDMANode{Status: v1alpha1.RDMANodeStatus{Ports: c.ports, Pools: c.tests, HeartbeatTime: new(ago(0))}}
		if got, _ := c.before.next(node, rdma, portverdict.Of(rdma, now), now.Add(-time.Hour), now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestANodeThatKeepsFailingHoldsUpNoOther(t *testing.T) {
	ended := func(node string, age time.Duration) v1alpha1.DaplTest {
		return v1alpha1.DaplTest{Spec: v1alpha1.DaplTestSpec{NodeNames: []string{node}}, Status: v1alpha1.DaplTestStatus{CompletionTime: new(ago(age))}}
	}
	for _, c := range []struct {
		waiting []string
		tests   []v1alpha1.DaplTest
		want    []string
	}{
		{[]string{"c", "b", "a"}, nil, []string{"a", "b"}},
		{[]string{"a"}, []v1alpha1.DaplTest{{}}, nil},
		{[]string{"a", "b"}, []v1alpha1.DaplTest{ended("a", time.Hour)}, []string{"b"}},
		{[]string{"a"}, []v1alpha1.DaplTest{ended("a", firstRetry)}, []string{"a"}},
		{[]string{"a"}, []v1alpha1.DaplTest{ended("a", time.Hour), ended("a", firstRetry)}, nil},
	} {
		if got := chooseSubjects(c.waiting, c.tests, now); !slices.Equal(got, c.want) {
			t.Errorf("of %v after %d tests, got %v, want %v", c.waiting, len(c.tests), got, c.want)
		}
	}
}
