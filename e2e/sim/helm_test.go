package sim

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

// installAndWait installs a chart that holds a test, and returns the test as it is when helm has stopped waiting.
// Helm 4 waits by kstatus, as Flux does.
func (s *site) installAndWait(spec string) (*v1alpha1.DaplTest, error) {
	s.Helper()
	s.start(func(context.Context, runnertest.Run) runnertest.Outcome { return runnertest.Pass() })
	dir := s.TempDir()
	must(s, os.Mkdir(filepath.Join(dir, "templates"), 0o750))
	for name, text := range map[string]string{
		"kubeconfig": string(s.api.env.KubeConfig),
		"Chart.yaml": "{apiVersion: v2, name: acceptance, version: 1.0.0}",
		"templates/test.yaml": fmt.Sprintf("apiVersion: kubedapl.io/v1alpha1\nkind: DaplTest\nmetadata: {name: fabric}\n"+
			"spec: {nodeSelector: {matchLabels: {%s: %s } }, %s}", fakenode.LabelPrefix, s.name, spec),
	} {
		must(s, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	out, err := exec.CommandContext(s.Context(), testenv.Binary(s, "helm"), "install", "acceptance", dir,
		"--kubeconfig="+filepath.Join(dir, "kubeconfig"), "--namespace="+s.name, "--wait", "--timeout=3m").CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, out)
	}
	test := s.newTest("fabric")
	must(s, s.refresh(test, finished))
	return test, err
}

func helmWaitsForAPass(s *site) {
	if test, err := s.installAndWait("peers: all"); err != nil || test.Status.Phase != v1alpha1.PhasePassed {
		s.Errorf("helm gave %v for %+v", err, test.Status)
	}
}

func helmWaitsForAFailure(s *site) {
	test, err := s.installAndWait("tests: [{name: a, args: -T P RW, expect: {minBitsPerSecond: 900T}}]")
	if err == nil || !strings.Contains(err.Error(), "status: Failed") || test.Status.Phase != v1alpha1.PhaseFailed {
		s.Errorf("helm gave %v for %+v", err, test.Status)
	}
}
