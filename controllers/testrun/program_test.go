package testrun

import (
	"context"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	runnerprogram "github.com/kubedapl/kubedapl/runner"
)

// TestMain lets the test binary serve as "dapltest runner".
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "runner" {
		os.Exit(runnerprogram.Main(context.Background(), os.Args[2:], os.Stderr))
	}
	os.Exit(m.Run())
}

// runProgram runs pod's command line with pod's environment, and marks it started once its probe would pass.
func (s *standIn) runProgram(ctx context.Context, pod *corev1.Pod) error {
	container := pod.Spec.Containers[0]
	line := strings.Join(append(container.Command[1:], container.Args...), " ")
	program := exec.CommandContext(ctx, os.Args[0], strings.Fields(strings.ReplaceAll(line, "$(POD_IP)", pod.Status.PodIP))...)
	program.Stderr = s.t.Output()
	for _, variable := range container.Env {
		program.Env = append(program.Env, variable.Name+"="+variable.Value)
	}
	if err := program.Start(); err != nil {
		return err
	}
	err := wait.PollUntilContextCancel(ctx, 25*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		probe, err := new(net.Dialer).DialContext(ctx, "tcp", addressOf(pod).String())
		return err == nil && probe.Close() == nil, nil
	})
	if err == nil {
		err = s.client.Status().Update(ctx, pod)
	}
	_ = program.Wait() // killed when ctx ends
	return err
}
