package standin

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const retryInterval = 100 * time.Millisecond

// runner is the life of one pod.
type runner struct {
	*StandIn

	pod  *corev1.Pod // as first seen
	node string
	// wanted ends when the pod is deleted, and alive also when its container is killed.
	wanted, alive context.Context
	unwant, kill  context.CancelFunc
}

func nodeOf(pod *corev1.Pod) string {
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
}

// tend does for the pod what the scheduler and a kubelet would.
func (r *runner) tend(ctx context.Context) {
	if status, stuck := r.Stuck[r.node]; stuck {
		r.show(status)
		return
	}
	r.write(r.wanted, func(ctx context.Context) error {
		binding := &corev1.Binding{ObjectMeta: r.ref().ObjectMeta, Target: corev1.ObjectReference{Name: r.node}}
		return r.api.SubResource("binding").Create(ctx, r.ref(), binding)
	})
	run := r.runServer
	if r.Program != "" {
		run = r.runProgram
	}
	if err := run(netip.AddrPortFrom(newAddress(), uint16(r.container().Ports[0].ContainerPort))); err != nil && r.alive.Err() == nil {
		r.t.Errorf("stand in for pod %s: %v", r.pod.Name, err)
	}
	r.show(corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{
		Name: r.container().Name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}},
	}}})
	<-r.wanted.Done()
	r.write(ctx, func(ctx context.Context) error {
		return r.api.Delete(ctx, r.ref(), client.GracePeriodSeconds(0), client.Preconditions{UID: &r.pod.UID})
	})
}

func (r *runner) container() *corev1.Container { return &r.pod.Spec.Containers[0] }

// ref names the pod, and no successor of the same name.
func (r *runner) ref() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.pod.Namespace, Name: r.pod.Name, UID: r.pod.UID}}
}

func (r *runner) runServer(address netip.AddrPort) error {
	env := map[string]string{}
	for _, variable := range r.container().Env {
		env[variable.Name] = variable.Value
	}
	identity, identityErr := runnerapi.ParseIdentity(env[runnerapi.EnvIdentity])
	operator, operatorErr := runnerapi.ParsePublicKey(env[runnerapi.EnvOperatorKey])
	listener, listenErr := new(net.ListenConfig).Listen(r.alive, "tcp", address.String())
	if err := errors.Join(identityErr, operatorErr, listenErr); err != nil {
		return err
	}
	defer listener.Close()
	r.showStarted(address.Addr())
	server := runnerapi.Server{Engine: engine{r}, Watch: engine{r}.watch, Identity: identity, Operator: operator, Test: env[runnerapi.EnvTest], Idle: time.Hour}
	return server.Serve(r.alive, uplink{listener, r})
}

// runProgram runs the pod's command line with its environment, and shows it started once its probe would pass.
func (r *runner) runProgram(address netip.AddrPort) error {
	line := strings.Join(slices.Concat(r.container().Command[1:], r.container().Args), " ")
	program := exec.CommandContext(r.alive, r.Program, strings.Fields(strings.ReplaceAll(line, "$(POD_IP)", address.Addr().String()))...)
	program.Stderr = r.t.Output()
	for _, variable := range r.container().Env {
		program.Env = append(program.Env, variable.Name+"="+variable.Value)
	}
	if err := program.Start(); err != nil {
		return err
	}
	if wait.PollUntilContextCancel(r.alive, retryInterval, true, func(ctx context.Context) (bool, error) {
		probe, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
		return err == nil && probe.Close() == nil, nil
	}) == nil {
		r.showStarted(address.Addr())
	}
	return program.Wait()
}

func (r *runner) showStarted(address netip.Addr) {
	r.show(corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: address.String(),
		ContainerStatuses: []corev1.ContainerStatus{{Name: r.container().Name, Started: new(true), Ready: true}},
	})
}

func (r *runner) show(status corev1.PodStatus) {
	r.write(r.wanted, func(ctx context.Context) error {
		patch, err := json.Marshal(struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Status   corev1.PodStatus  `json:"status"`
		}{r.ref().ObjectMeta, status})
		if err != nil {
			return err
		}
		return r.api.Status().Patch(ctx, r.ref(), client.RawPatch(types.MergePatchType, patch))
	})
}

// write outlasts an API server that is away. It gives up on a pod that has gone or been replaced.
func (r *runner) write(ctx context.Context, call func(context.Context) error) {
	_ = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) { // fails only when ctx ends
		if r.isLost(r.node) {
			return true, nil
		}
		r.writing <- struct{}{}
		defer func() { <-r.writing }()
		err := call(ctx)
		if apierrors.IsInvalid(err) && !strings.Contains(err.Error(), "metadata.uid") {
			r.t.Errorf("stand in for pod %s: %v", r.pod.Name, err)
		}
		return err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err), nil
	})
}

// lastAddress starts at random, so that the tests of several packages can share the loopback network.
var lastAddress = func() *atomic.Uint32 {
	var n atomic.Uint32
	n.Store(1<<16 + rand.Uint32N(250<<16))
	return &n
}()

func newAddress() netip.Addr {
	n := lastAddress.Add(1)
	return netip.AddrFrom4([4]byte{127, byte(n >> 16), byte(n >> 8), byte(n)})
}
