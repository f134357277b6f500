// Package charts tests the Helm chart against a real API server.
package charts

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/testrun"
	"github.com/kubedapl/kubedapl/deviceplugin"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

const namespace = "rdma-system"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refusal returns nil if err has the wanted text.
func refusal(err error, want string) error {
	if err == nil || !strings.Contains(err.Error(), want) {
		return errors.Join(fmt.Errorf("want a refusal with %q", want), err)
	}
	return nil
}

func helm(t *testing.T, args ...string) error {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), testenv.Binary(t, "helm"), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("helm %s: %w\n%s", args[0], err, out)
	}
	return nil
}

type cluster struct {
	config *rest.Config
	admin  client.Client
	flags  []string // point helm at it
	chart  string
}

func (c cluster) helm(t *testing.T, args ...string) {
	t.Helper()
	must(t, helm(t, append(args, c.flags...)...))
}

// newCluster starts env, which does not have the chart yet.
func newCluster(t *testing.T, env *envtest.Environment) cluster {
	t.Helper()
	config := testenv.StartWith(t, env)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, env.KubeConfig, 0o600))
	return cluster{config, testenv.Client(t, config), []string{"--kubeconfig", kubeconfig, "--namespace", namespace}, packaged(t)}
}

func TestRelease(t *testing.T) {
	c := newCluster(t, &envtest.Environment{})
	c.helm(t, "install", "kubedapl", c.chart, "--create-namespace", "--set=monitor.enabled=true")

	t.Run("a device plugin writes only its own node", c.ownNodePolicy)
	t.Run("only the operator and the monitor ask for probe", c.probePolicy)
	t.Run("the operator writes only its own part of a Node", c.nodesPolicy)
	t.Run("the service accounts have no more rights than they need", c.leastRights)
	t.Run("the containers have no more privilege than they need", c.leastPrivilege)
	t.Run("the pod of helm test is restricted, and only a release has it", c.selfTest)
	t.Run("an upgrade keeps what the operator filled in", c.upgrade)
	t.Run("an uninstall keeps the data and nothing that admits", c.uninstall)
}

func (c cluster) upgrade(t *testing.T) {
	secret, hooks := &corev1.Secret{}, &admissionv1.MutatingWebhookConfiguration{}
	read := func() {
		*secret, *hooks = corev1.Secret{}, admissionv1.MutatingWebhookConfiguration{}
		must(t, c.admin.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "kubedapl-webhook-cert"}, secret))
		must(t, c.admin.Get(t.Context(), client.ObjectKey{Name: "kubedapl"}, hooks))
	}
	read()
	secret.Data, hooks.Webhooks[0].ClientConfig.CABundle = map[string][]byte{"ca.crt": []byte("ca")}, []byte("ca")
	operator := testenv.Client(t, c.serviceAccount(t, "kubedapl-operator", nil))
	must(t, errors.Join(operator.Update(t.Context(), secret), operator.Update(t.Context(), hooks)))

	c.helm(t, "upgrade", "kubedapl", c.chart, "--set", "image.repository=localhost:5000/kubedapl,image.tag=next,defaultPool=soft")
	read()
	if string(secret.Data["ca.crt"]) != "ca" || string(hooks.Webhooks[0].ClientConfig.CABundle) != "ca" {
		t.Errorf("the certificate is gone from %v or %v", secret, hooks)
	}
}

func (c cluster) uninstall(t *testing.T) {
	kept := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}
	must(t, c.admin.Create(t.Context(), kept))
	c.helm(t, "uninstall", "kubedapl")
	must(t, c.admin.Get(t.Context(), client.ObjectKeyFromObject(kept), kept))
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind(kind + "List"))
		must(t, c.admin.List(t.Context(), list))
		if len(list.Items) > 0 {
			t.Errorf("%s %s is left behind", kind, list.Items[0].Name)
		}
	}
	c.helm(t, "install", "kubedapl", c.chart)
}

func TestBadValuesAreRefused(t *testing.T) {
	must(t, helm(t, "lint", "--strict", "./kubedapl"))
	for value, want := range map[string]string{
		"defaultPool=probe":                                  "defaultPool",
		"image.repository=kubedapl:1.0":                      "repository",
		"pools[0].name=probe":                                "name",
		"pools[0].name=a,pools[1].name=a":                    "two are named a",
		"pools[0].name=a,pools[0].params=dscp=26":            "params",
		"pools[0].name=a,pools[0].selector.deviceIDs={1017}": "deviceIDs",
		"sharedDevPlugin.config=config.json":                 "text of a config.json",
		"runner.image=mine":                                  "image",
		"runner.resources.request.cpu=1":                     "request",
		"operator.replicas=0":                                "replicas",
		"devicePlugin.kubeletDir=kubelet":                    "kubeletDir",
		"operater.replicas=1":                                "operater",
	} {
		if err := refusal(helm(t, "template", "./kubedapl", "--set", value), want); err != nil {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func TestThePluginReadsWhatTheChartWrites(t *testing.T) {
	shared := filepath.Join(t.TempDir(), "config.json")
	must(t, os.WriteFile(shared, []byte("\ufeff{\r\n\t"+`"configList": [{"resourceName": "hca", "rdmaHcaMax": 63, "selectors": {"vendors": ["15b3"]}}]}`+"\r\n"), 0o600))
	rendered, err := exec.CommandContext(t.Context(), testenv.Binary(t, "helm"), "template", "./kubedapl", "--show-only=templates/device-plugin-config.yaml",
		"--set=pools[0].name=compute,pools[0].shares=1,defaultPool=compute", "--set-file=sharedDevPlugin.config="+shared).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, rendered)
	}
	var configMap corev1.ConfigMap
	must(t, yaml.Unmarshal(rendered, &configMap))
	mounted := filepath.Join(t.TempDir(), "config.json")
	must(t, os.WriteFile(mounted, []byte(configMap.Data["config.json"]), 0o600))
	settings, err := deviceplugin.ReadSettings(mounted)
	must(t, err)

	tree := sysfstest.New(t, sysfstest.Device{Name: "mlx5_0", Parent: "0000:3b:00.0", Files: sysfstest.Files{"device/vendor": "0x15b3"}, Ports: []sysfstest.Files{sysfstest.IB()}})
	inv, resources, err := deviceplugin.Discover(tree.Root, settings)
	must(t, err)
	if got := fmt.Sprintln(inv.Ports[0].Status.Pool, inv.Ports[0].Status.Exclusive, resources); got != "compute true [{rdma/hca 63 [mlx5_0]}]\n" {
		t.Errorf("got %s", got)
	}
}

func TestTheOperatorReadsWhatTheChartWrites(t *testing.T) {
	rendered, err := exec.CommandContext(t.Context(), testenv.Binary(t, "helm"), "template", "./kubedapl", "--show-only=templates/operator.yaml",
		"--set=runner.tolerations[0].key=a,runner.resources.requests.cpu=2,runner.imagePullSecrets[0].name=login,imagePullSecrets[0].name=ours").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, rendered)
	}
	var operator appsv1.Deployment
	for document := range strings.SplitSeq(string(rendered), "\n---\n") {
		if strings.Contains(document, "kind: Deployment") {
			must(t, yaml.Unmarshal([]byte(document), &operator))
		}
	}
	var defaults testrun.RunnerDefaults
	for _, arg := range operator.Spec.Template.Spec.Containers[0].Args {
		if value, ok := strings.CutPrefix(arg, "--runner-defaults="); ok {
			defaults, err = testrun.ParseRunnerDefaults(value)
			must(t, err)
		}
	}
	if got := fmt.Sprintln(len(defaults.Tolerations), defaults.Resources.Requests.Cpu(), defaults.ImagePullSecrets); got != "1 2 [{login} {ours}]\n" {
		t.Errorf("got %s", got)
	}

	for key, want := range map[string]bool{"nvidia.com/gpu": true, corev1.TaintNodeUnschedulable: false} {
		tolerates := func(toleration corev1.Toleration) bool {
			return toleration.ToleratesTaint(logr.Discard(), &corev1.Taint{Key: key, Value: "present", Effect: corev1.TaintEffectNoSchedule}, false)
		}
		if got := slices.ContainsFunc(operator.Spec.Template.Spec.Tolerations, tolerates); got != want {
			t.Errorf("the operator tolerates %s: %t", key, got)
		}
	}
}
