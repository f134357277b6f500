package fakenode

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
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
	*Kubelets

	pod  *corev1.Pod // as first seen
	node string
	// wanted ends when the pod is deleted, and alive also when its container is killed.
	wanted, alive context.Context
	remove, kill  context.CancelFunc
}

func nodeOf(pod *corev1.Pod) string {
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
}

// run does for the pod what the scheduler and a kubelet would.
func (r *runner) run(ctx context.Context) {
	if r.Taint.Key != "" && !slices.ContainsFunc(r.pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == r.Taint.Key }) {
		r.t.Errorf("pod %s does not tolerate the taint %s", r.pod.Name, r.Taint.Key)
	}
	if status, stuck := r.Stuck[r.node]; stuck {
		r.show(status)
		return
	}
	r.write(r.wanted, func(ctx context.Context) error {
		binding := &corev1.Binding{ObjectMeta: r.ref().ObjectMeta, Target: corev1.ObjectReference{Name: r.node}}
		return r.api.SubResource("binding").Create(ctx, r.ref(), binding)
	})
	run := r.runServer
	if r.Dapltest != nil {
		run = r.runProgram
	}
	address := netip.AddrPortFrom(newAddress(), uint16(r.container().Ports[0].ContainerPort))
	if err := run(address, r.token()); err != nil && r.alive.Err() == nil {
		r.t.Errorf("run pod %s: %v", r.pod.Name, err)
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

// token returns what the pod's projected volume would hold. No controller creates service accounts here.
func (r *runner) token() string {
	var request authenticationv1.TokenRequest
	for _, volume := range r.pod.Spec.Volumes {
		if volume.Projected != nil {
			request.Spec.Audiences = []string{volume.Projected.Sources[0].ServiceAccountToken.Audience}
		}
	}
	request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: r.pod.Name, UID: r.pod.UID}
	r.write(r.wanted, func(ctx context.Context) error {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.pod.Namespace, Name: r.pod.Spec.ServiceAccountName}}
		err := r.api.SubResource("token").Create(ctx, account, &request)
		if apierrors.IsNotFound(err) {
			if err = client.IgnoreAlreadyExists(r.api.Create(ctx, account.DeepCopy())); err == nil {
				err = r.api.SubResource("token").Create(ctx, account, &request)
			}
		}
		return err
	})
	return request.Status.Token
}

// flag returns the value of one of the container's arguments.
func (r *runner) flag(name string) string {
	for _, arg := range r.container().Args {
		if value, found := strings.CutPrefix(arg, "--"+name+"="); found {
			return value
		}
	}
	return ""
}

func (r *runner) runServer(address netip.AddrPort, token string) error {
	operator, err := runnerapi.ParsePublicKey(r.flag("operator-key"))
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(r.alive, "tcp", address.String())
	if err != nil {
		return err
	}
	r.showStarted(address.Addr())
	return r.Runner(r.node, operator, token).Serve(r.alive, uplink{listener, r})
}

// runProgram runs the pod's command line, and shows it started once its probe would pass.
func (r *runner) runProgram(address netip.AddrPort, token string) error {
	tokenFile := filepath.Join(r.t.TempDir(), "token")
	if err := os.WriteFile(tokenFile, []byte(token), 0o600); err != nil {
		return err
	}
	line := strings.Join(slices.Concat(r.container().Command[1:], r.container().Args), " ")
	line = strings.NewReplacer("$(POD_IP)", address.Addr().String(), r.flag("token-file"), tokenFile).Replace(line)
	words := slices.Concat(r.Dapltest(r.node), strings.Fields(line))
	program := exec.CommandContext(r.alive, words[0], words[1:]...)
	program.Stderr = r.t.Output()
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
			r.t.Errorf("run pod %s: %v", r.pod.Name, err)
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
