package main

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func (i *installation) cleanLog(t *testing.T) {
	new(fakenode.Kubelets{Namespace: sim.Namespace}).Start(t, i.Config)
	test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Namespace: sim.Namespace, Name: "logged"}}
	test.Spec.Pool, test.Spec.RecordVerdicts = v1alpha1.PoolSoft, new(false)
	i.keep(t, i, test)
	testenv.Eventually(t, func() error { return outcome(errors.New(i.operator.Log(t)), `"msg":"Test finished"`) })
	log := i.operator.Log(t)
	for _, want := range []string{`"msg":"Test started"`, `"msg":"Round started"`, `"phase":"Passed"`} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %s", want)
		}
	}
	for line := range strings.Lines(log) {
		if strings.Contains(line, `"level":"ERROR"`) {
			t.Error(line)
		}
	}
}
