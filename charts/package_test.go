package charts

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/internal/version"
)

var archive = flag.String("archive", "", "install this chart archive, and not one made from the checkout")

// packaged returns the path of the chart as users get it: an archive outside the checkout.
func packaged(t *testing.T) string {
	t.Helper()
	if *archive != "" {
		return *archive
	}
	dir := t.TempDir()
	must(t, helm(t, "package", "./kubedapl", "--destination", dir))
	return filepath.Join(dir, "kubedapl-"+version.Release+".tgz")
}

func helmOutput(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t, "helm"), args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	must(t, err)
	return out
}

func TestTheChartAndTheProgramsHaveOneVersion(t *testing.T) {
	var chart struct{ Version, AppVersion string }
	must(t, yaml.Unmarshal(helmOutput(t, "show", "chart", "./kubedapl"), &chart))
	if chart.Version != version.Release || chart.AppVersion != version.Release {
		t.Errorf("Chart.yaml has %+v, but the programs say %s", chart, version.Release)
	}
}

func TestTheDashboardReachesItsConfigMapUnchanged(t *testing.T) {
	var configMap corev1.ConfigMap
	must(t, yaml.Unmarshal(helmOutput(t, "template", packaged(t), "--set=monitoring.dashboard=true", "--show-only=templates/dashboard.yaml"), &configMap))
	want, err := os.ReadFile("kubedapl/dashboard.json")
	must(t, err)
	if got := configMap.Data["kubedapl.json"]; got != string(want) {
		t.Errorf("the ConfigMap holds:\n%s", got)
	}
}

func (c cluster) selfTest(t *testing.T) {
	if strings.Contains(string(helmOutput(t, "template", c.chart)), "helm.sh/hook") {
		t.Error("helm template prints a hook, which kubectl apply would create")
	}
	pod := &corev1.Pod{}
	must(t, yaml.UnmarshalStrict(helmOutput(t, append([]string{"get", "hooks", "kubedapl"}, c.flags...)...), pod))
	strict := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "self-test", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}}
	must(t, c.admin.Create(t.Context(), strict))
	pod.Namespace, pod.Annotations = strict.Name, nil // no webhook answers here
	must(t, c.admin.Create(t.Context(), pod, client.DryRunAll))
}

// Kubernetes 1.30 drops the field, so this reads the manifest.
func TestMountsBelowAReadOnlyHostPathAreReadOnly(t *testing.T) {
	var plugin appsv1.DaemonSet
	must(t, yaml.Unmarshal(helmOutput(t, "template", "./kubedapl", "--show-only=templates/device-plugin.yaml"), &plugin))
	for _, mount := range plugin.Spec.Template.Spec.Containers[0].VolumeMounts {
		if (mount.Name == "sys" || mount.Name == "dev") && mount.RecursiveReadOnly == nil {
			t.Errorf("the mounts below %s are writable", mount.MountPath)
		}
	}
}
