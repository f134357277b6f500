package testrun

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// standIn plays the kubelets and the fabric. It gives each runner pod a real runnerapi.Server on a
// loopback address of its own, with an engine that moves no data.
type standIn struct {
	t      *testing.T
	client client.Client

	// realRunners runs the real runner and engine instead, which only pool soft allows.
	realRunners bool
	// stuck holds, by node, the status of a runner that never starts.
	stuck map[string]corev1.PodStatus
	// behave decides how a run ends for its client and its server. Nil means that all pass.
	behave func(ctx context.Context, run standInRun) (runnerapi.Reply, *runnerapi.Failure)
	// ports holds what runners report of their ports, by node and device, as in "n1 mlx5_0".
	ports map[string]runnerapi.PortReport

	mu      sync.Mutex
	servers map[netip.AddrPort]standInServer
	port    uint16
}

type standInRun struct {
	client, server string
	job            runnerapi.Job
	// crashServer ends the server's runner.
	crashServer func()
}

type standInServer struct {
	engine  standInEngine
	verdict chan *runnerapi.Failure
}

var measured = runnerapi.Reply{BitsPerSecond: 90e9, Latency: runnerapi.Latency{P50: 2 * time.Microsecond}}

func (s *standIn) run(ctx context.Context) error {
	s.servers = map[netip.AddrPort]standInServer{}
	var running sync.WaitGroup
	defer running.Wait()
	started := map[types.UID]bool{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var pods corev1.PodList
		if s.client.List(ctx, &pods) != nil {
			return
		}
		for i := range pods.Items {
			if pod := &pods.Items[i]; !started[pod.UID] {
				started[pod.UID] = true
				running.Go(func() {
					if err := s.start(ctx, pod); client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
						s.t.Errorf("stand in for pod %s: %v", pod.Name, err)
					}
				})
			}
		}
	}, 50*time.Millisecond)
	return nil
}

func (s *standIn) start(ctx context.Context, pod *corev1.Pod) error {
	node := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
	if keepsOut(gpuTaint, pod.Spec.Tolerations) {
		return errors.New("the scheduler would not place it, as it does not tolerate the node's taint")
	}
	if status, stuck := s.stuck[node]; stuck {
		pod.Status = status
		return s.client.Status().Update(ctx, pod)
	}
	pod.Status.PodIP = net.IPv4(127, byte(1+rand.IntN(250)), byte(rand.IntN(256)), byte(1+rand.IntN(250))).String()
	pod.Status.Phase = corev1.PodRunning
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: containerName, Started: new(true)}}
	if s.realRunners {
		return s.runProgram(ctx, pod)
	}
	env := map[string]string{}
	for _, variable := range pod.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	identity, identityErr := runnerapi.ParseIdentity(env[runnerapi.EnvIdentity])
	operator, operatorErr := runnerapi.ParsePublicKey(env[runnerapi.EnvOperatorKey])
	listener, listenErr := new(net.ListenConfig).Listen(ctx, "tcp", addressOf(pod).String())
	if err := errors.Join(identityErr, operatorErr, listenErr); err != nil {
		return err
	}
	defer listener.Close()
	if err := s.client.Status().Update(ctx, pod); err != nil {
		return err
	}
	alive, crash := context.WithCancel(ctx)
	defer crash()
	server := runnerapi.Server{
		Engine: standInEngine{s, node, crash}, Identity: identity, Operator: operator, Test: env[runnerapi.EnvTest], Idle: time.Hour,
		Watch: func(_ context.Context, job runnerapi.Job) runnerapi.Watch {
			return runnerapi.FixedWatch(s.ports[node+" "+job.Adapter.Device])
		},
	}
	if err := server.Serve(alive, listener); err != nil || ctx.Err() != nil {
		return err
	}
	pod.Status.Phase = corev1.PodFailed
	pod.Status.ContainerStatuses[0].State.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
	if err := s.client.Status().Update(ctx, pod); !apierrors.IsConflict(err) { // a conflict means that it has been replaced
		return err
	}
	return nil
}

type standInEngine struct {
	fabric *standIn
	node   string
	crash  func()
}

func (e standInEngine) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) *runnerapi.Failure {
	server := standInServer{e, make(chan *runnerapi.Failure, 1)}
	e.fabric.mu.Lock()
	e.fabric.port++
	at := netip.AddrPortFrom(job.Adapter.PodIP, e.fabric.port)
	e.fabric.servers[at] = server
	e.fabric.mu.Unlock()
	listening(at)
	select {
	case failure := <-server.verdict:
		return failure
	case <-ctx.Done():
		return nil
	}
}

func (e standInEngine) Run(ctx context.Context, job runnerapi.Job) runnerapi.Reply {
	e.fabric.mu.Lock()
	server := e.fabric.servers[job.Server]
	e.fabric.mu.Unlock()
	reply, verdict := measured, (*runnerapi.Failure)(nil)
	if e.fabric.behave != nil {
		reply, verdict = e.fabric.behave(ctx, standInRun{e.node, server.engine.node, job, server.engine.crash})
	}
	if reply.Failure == nil || reply.Failure.Stage != cause.StageConnect {
		server.verdict <- verdict
	}
	return reply
}
