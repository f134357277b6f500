package fakenode

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/meshsim"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const agentPort = 61920

// Agents are the monitor's, on a simulated fabric whose time is the real one.
type Agents struct {
	started time.Time

	mu     sync.Mutex
	fabric *meshsim.Cluster
}

// StartAgents adds a Node, an RDMANode and an agent's pod for each host. The chart must be in namespace, with the monitor on.
func StartAgents(t testing.TB, api client.Client, namespace string, config meshsim.Config) *Agents {
	t.Helper()
	a := &Agents{started: time.Now(), fabric: meshsim.New(config)}
	operator := sync.OnceValues(func() (runnerapi.PublicKey, error) {
		var published corev1.ConfigMap
		if err := api.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "kubedapl-operator-key"}, &published); err != nil {
			return runnerapi.PublicKey{}, err
		}
		return runnerapi.ParsePublicKey(published.Data["key"])
	})
	writes, ctx := errgroup.WithContext(t.Context())
	writes.SetLimit(parallelWrites)
	for _, host := range a.fabric.Hosts {
		address := netip.AddrPortFrom(newAddress(), agentPort)
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
		if err != nil {
			t.Fatalf("start the agent of %s: %v", host.Name, err)
		}
		writes.Go(func() error {
			if err := addNode(ctx, api, new(ReadyNode(host.Name)), host.RDMANode().Status.Ports); err != nil {
				return err
			}
			token, err := addAgentPod(ctx, api, namespace, host.Name, address.Addr())
			acceptor := runnerapi.Acceptor{Operator: operator, Token: func() ([]byte, error) { return []byte(token), nil }, Log: slog.New(slog.DiscardHandler)}
			testenv.Background(t, func(ctx context.Context) error {
				return acceptor.Serve(ctx, listener, func(_ context.Context, conn *runnerapi.Conn) { a.answer(host, conn) })
			})
			return err
		})
	}
	if err := writes.Wait(); err != nil {
		t.Fatalf("add the agents: %v", err)
	}
	return a
}

func addAgentPod(ctx context.Context, api client.Client, namespace, node string, address netip.Addr) (token string, err error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kubedapl-monitor"}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "monitor-" + node, Labels: map[string]string{v1alpha1.LabelRole: v1alpha1.RoleMonitor}},
		Spec: corev1.PodSpec{NodeName: node, ServiceAccountName: account.Name, Containers: []corev1.Container{
			{Name: "monitor", Image: "kubedapl", Ports: []corev1.ContainerPort{{ContainerPort: agentPort}}},
		}},
	}
	if err := api.Create(ctx, pod); err != nil {
		return "", fmt.Errorf("create pod %s: %w", pod.Name, err)
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences: []string{runnerapi.TokenAudience}, BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name},
	}}
	if err := api.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("get the token of pod %s: %w", pod.Name, err)
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: address.String()}
	return request.Status.Token, api.Status().Update(ctx, pod)
}

// Do calls change with the fabric as it is now.
func (a *Agents) Do(change func(*meshsim.Cluster)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.fabric.Now = time.Since(a.started)
	change(a.fabric)
}

func (a *Agents) answer(host *meshsim.Host, conn *runnerapi.Conn) {
	for {
		var request monitorapi.Request
		if conn.Receive(&request) != nil {
			return
		}
		var report *monitorapi.Report
		a.Do(func(*meshsim.Cluster) {
			if request.Assign != nil {
				host.Assign(*request.Assign)
			} else {
				report = host.Report()
			}
		})
		if report != nil && conn.Send(report) != nil {
			return
		}
	}
}
