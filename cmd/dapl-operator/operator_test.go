package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// installation is the chart on a real API server, with the real program holding only the chart's rights.
type installation struct {
	*sim.Cluster

	program  string
	operator *sim.Process
	metrics  netip.AddrPort
}

func TestOperatorAsInstalled(t *testing.T) {
	i := &installation{Cluster: sim.Start(t), program: sim.Build(t, "dapl-operator"), metrics: sim.FreeAddress(t)}
	fakenode.AddNodes(t, i, "node", 1, fakenode.Ports(v1alpha1.TransportIB, 1))
	i.addTenants(t)
	i.operator = i.StartOperator(t, i.program, "--runner-blocked-timeout=1s", "--metrics-address="+i.metrics.String())

	t.Run("a clean install logs its tests, and no error", i.cleanLog)
	t.Run("the built-in roles gain what they should and no more", i.aggregatedRoles)
	t.Run("a test or schedule gives its author no new power", i.noNewPower)
	t.Run("a test cannot be edited into another", i.editedTest)
	t.Run("whoever edits a schedule needs the rights of its test", i.editedSchedule)
	t.Run("a tenant cannot get into a runner", i.closedRunner)
	t.Run("Pod Security holds for runners", i.hostNetwork)
	t.Run("only the operator writes results", i.forgedPlan)
	t.Run("only an administrator's test records verdicts", i.recordedVerdicts)
	t.Run("a schedule's author decides whether its tests record verdicts", i.scheduledVerdicts)
	t.Run("a wrong schedule is refused at apply", i.wrongSchedules)
	t.Run("a pod never lacks the port that it is annotated with", i.lateAnnotations)
	t.Run("the certificate is rotated", i.rotation)
	t.Run("a schedule's metrics outlast the operator", i.scheduleAndRestart) // which it stops
	t.Run("without an operator only its own kinds are blocked", i.withoutOperator)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outcome returns nil if err has the text of refusal, or if both are empty.
func outcome(err error, refusal string) error {
	switch {
	case refusal == "":
		return err
	case err == nil || !strings.Contains(err.Error(), refusal):
		return errors.Join(fmt.Errorf("want a refusal with %q", refusal), err)
	}
	return nil
}

// manifest returns an object of one of kubedapl's kinds, as a user would write it.
func manifest(t *testing.T, kind, namespace, name, fields string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte("{"+fields+"}"), &object.Object))
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func merge(t *testing.T, fields string) client.Patch {
	t.Helper()
	patch, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	must(t, err)
	return client.RawPatch(types.MergePatchType, patch)
}

// keep creates object for the length of t.
func (i *installation) keep(t *testing.T, author client.Client, object client.Object) {
	t.Helper()
	must(t, author.Create(t.Context(), object))
	t.Cleanup(func() { must(t, i.Delete(context.WithoutCancel(t.Context()), object)) })
}

// await reads object until holds returns true.
func (i *installation) await(t *testing.T, object client.Object, holds func() bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := i.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil || holds() {
			return err
		}
		return fmt.Errorf("got %+v", object)
	})
}
