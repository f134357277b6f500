package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestOnlyALostRaceIsNotAnError(t *testing.T) {
	secrets := schema.GroupResource{Resource: "secrets"}
	for err, want := range map[error]string{
		fmt.Errorf("update: %w", apierrors.NewConflict(secrets, "a", io.EOF)): "level=INFO",
		apierrors.NewAlreadyExists(secrets, "a"):                              "level=INFO",
		apierrors.NewForbidden(secrets, "a", io.EOF):                          "level=ERROR",
	} {
		var line strings.Builder
		logr.FromSlogHandler(lostRaceHandler{slog.NewTextHandler(&line, nil)}).WithValues("replica", 1).Error(err, "write")
		if !strings.Contains(line.String(), want) {
			t.Errorf("want %s in %s", want, &line)
		}
	}
}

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
