//go:build soak

package sim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// kueueRecipe returns the recipe's three blocks: Kueue's configuration, the queues and a Job.
func kueueRecipe(t *testing.T) (config, queues, job string) {
	t.Helper()
	page, err := os.ReadFile(testenv.Path("docs", "recipes.md"))
	must(t, err)
	_, section, _ := strings.Cut(string(page), "## Kueue")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(section, 3)
	if len(blocks) < 3 {
		t.Fatal("docs/recipes.md lacks the recipe for Kueue")
	}
	return blocks[0][1], blocks[1][1], blocks[2][1]
}

// startKueue runs Kueue's own controller and webhooks, with config added to its configuration.
func (c *Cluster) startKueue(t *testing.T, config string) {
	t.Helper()
	const namespace = "kueue-system"
	release, err := lab.Kueue(t.Context(), t.Output())
	must(t, err)
	dir, port := t.TempDir(), FreeAddress(t).Port()
	crds := envtest.CRDInstallOptions{Paths: []string{filepath.Join(release, "crds")}}
	must(t, envtest.ReadCRDFiles(&crds))
	for _, crd := range crds.CRDs {
		if !slices.Contains([]string{"localqueues", "clusterqueues", "workloads", "cohorts", "multikueueclusters"}, crd.Spec.Names.Plural) {
			continue
		}
		service := &apiextensionsv1.ServiceReference{Namespace: namespace, Name: "kueue-webhook-service", Path: new("/convert"), Port: new(int32(port))}
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"}, ClientConfig: &apiextensionsv1.WebhookClientConfig{Service: service},
		}}
	}
	_, err = envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{CRDs: crds.CRDs})
	must(t, err)
	webhooks, err := os.ReadFile(filepath.Join(release, "webhooks.yaml"))
	must(t, err)
	named := strings.NewReplacer("name: mutating-", "name: kueue-mutating-", "name: validating-", "name: kueue-validating-",
		"name: webhook-service", "name: kueue-webhook-service", "namespace: system", "namespace: "+namespace)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kueue-webhook-server-cert"}}
	must(t, errors.Join(c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}), c.Create(t.Context(), secret)))
	c.createAll(t, []byte(named.Replace("{apiVersion: v1, kind: Service, metadata: {name: webhook-service, namespace: system}}\n"+string(webhooks))), port)

	must(t, os.WriteFile(filepath.Join(dir, "config.yaml"), fmt.Appendf(nil, `apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: "%s"}
metrics: {bindAddress: "0"}
webhook: {host: 127.0.0.1, port: %d, certDir: %q}
leaderElection: {leaderElect: false}
featureGates: {VisibilityOnDemand: false}
integrations: {frameworks: [batch/job, pod]}
%s`, FreeAddress(t), port, dir, config), 0o600))
	StartProcess(t, c.Config, filepath.Join(release, "kueue"), "--config="+filepath.Join(dir, "config.yaml"))
	testenv.Eventually(t, func() error { // as a kubelet would mount it
		if must(t, c.Get(t.Context(), client.ObjectKeyFromObject(secret), secret)); len(secret.Data) == 0 {
			return errors.New("there is no certificate")
		}
		return errors.Join(os.WriteFile(filepath.Join(dir, corev1.TLSPrivateKeyKey), secret.Data[corev1.TLSPrivateKeyKey], 0o600),
			os.WriteFile(filepath.Join(dir, corev1.TLSCertKey), secret.Data[corev1.TLSCertKey], 0o600))
	})
	testenv.Eventually(t, func() error { return c.Create(t.Context(), Pod(Namespace, "trial", ""), client.DryRunAll) })
}

func TestTheRecipeForKueue(t *testing.T) {
	config, queues, manifest := kueueRecipe(t)
	c := Start(t)
	c.StartOperator(t, Build(t, "dapl-operator"))
	StartKubernetes(t, c.Config, "kube-controller-manager",
		"--controllers=job-controller,garbage-collector-controller")
	s := newSite(t, c, "team")
	c.startKueue(t, config)
	c.createAll(t, []byte(queues), 0)

	t.Log("a DaplTest runs, though the default queue takes its runners")
	const queueLabel = "kueue.x-k8s.io/queue-name"
	testenv.Eventually(t, func() error {
		trial := Pod(s.name, "trial", "")
		if err := c.Create(t.Context(), trial, client.DryRunAll); err != nil || trial.Labels[queueLabel] != "" {
			return err
		}
		return errors.New("the default queue is not yet in force")
	})
	test, hold := s.startHeld()
	if queue := s.runners(test)[0].Labels[queueLabel]; queue != "default" {
		t.Errorf("the runners are in queue %q", queue)
	}
	hold.release()
	s.finish(test, v1alpha1.PhasePassed)

	t.Log("an annotated Job gets its ports, and another waits for their quota")
	create := func(name string) *batchv1.Job {
		job := &batchv1.Job{}
		must(t, yaml.UnmarshalStrict([]byte(manifest), job))
		job.Name = name
		must(t, c.Create(t.Context(), job))
		return job
	}
	first := create("first")
	var pods corev1.PodList
	testenv.Eventually(t, func() error {
		if must(t, c.List(t.Context(), &pods, client.MatchingLabels{batchv1.JobNameLabel: first.Name})); len(pods.Items) != int(*first.Spec.Parallelism) {
			return fmt.Errorf("the Job has %d pods", len(pods.Items))
		}
		return nil
	})
	pod := &pods.Items[0]
	testenv.Eventually(t, func() error {
		return c.SubResource("binding").Create(t.Context(), pod, &corev1.Binding{Target: corev1.ObjectReference{Name: s.nodes[0]}})
	})
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
	must(t, fakenode.Grant(t.Context(), c, pod))
	s.awaitDatConf(pod)

	create("second")
	testenv.Eventually(t, func() error {
		workloads := &unstructured.UnstructuredList{}
		workloads.SetGroupVersionKind(schema.GroupVersionKind{Group: "kueue.x-k8s.io", Version: "v1beta2", Kind: "WorkloadList"})
		must(t, c.List(t.Context(), workloads))
		if !strings.Contains(fmt.Sprint(workloads.Items), "insufficient unused quota for kubedapl.io/roce") {
			return fmt.Errorf("no Workload waits for ports: %v", workloads.Items)
		}
		return nil
	})
}
