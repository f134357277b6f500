package sim

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

var (
	kills = flag.Int("kills", 4, "how many times to kill the operator")
	seed  = flag.Uint64("seed", 1, "chooses the points at which to kill it")
)

// A moment is a kind of point in the operator's work.
type moment string

const (
	beforeWrite moment = "before a write"
	// afterWrite is when the API server has stored a write, but the operator has not heard so.
	afterWrite moment = "after a write"
	inRun      moment = "in a run"
)

// writesPerTest is about how many writes a test takes, so that a kill may fall on any of them.
const writesPerTest = 30

// A killer kills the operator at a chosen point. Points are counted, not timed, so a busy machine does not move them.
type killer struct {
	mu     sync.Mutex
	target *Process // nil unless the killer is set
	moment moment
	skip   int
	// killedAt says where the last target died, until it is collected.
	killedAt string
}

func (t *killer) set(target *Process, random *rand.Rand) {
	t.moment = []moment{beforeWrite, afterWrite, inRun}[random.IntN(3)]
	t.target, t.skip = target, random.IntN(writesPerTest)
	if t.moment == inRun {
		t.skip = random.IntN(siteResults)
	}
}

// pass reports whether the operator has survived this point.
func (t *killer) pass(now moment, what string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.target == nil || now != t.moment {
		return true
	}
	if t.skip--; t.skip >= 0 {
		return true
	}
	t.target.Kill()
	t.target, t.killedAt = nil, fmt.Sprintf("%s: %s", now, what)
	return false
}

// tap returns a way to the API server on which each of the operator's writes for a test passes the killer.
func (s *site) tap(killer *killer) *rest.Config {
	operator := s.api.As(s, OperatorAccount, "")
	transport, err := rest.TransportFor(operator)
	must(s, err)
	target, err := url.Parse(operator.Host)
	must(s, err)
	pass := func(now moment, r *http.Request) bool {
		forTest := strings.Contains(r.URL.Path, "/namespaces/"+s.name+"/") || strings.Contains(r.URL.Path, "/rdmanodes/")
		return r.Method == http.MethodGet || !forTest || killer.pass(now, r.Method+" "+r.URL.Path)
	}
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0), // each kill breaks calls off
		ModifyResponse: func(response *http.Response) error {
			pass(afterWrite, response.Request)
			return nil
		},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pass(beforeWrite, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	s.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

// However often and wherever the operator is killed, a test ends just as one that was left alone.
func operatorKilled(s *site, program string) {
	var killer killer
	api, random := s.tap(&killer), rand.New(rand.NewPCG(*seed, 0))
	// One port is faulty, so that the rounds which locate it are interrupted too.
	s.start(func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		killer.pass(inRun, fmt.Sprint("round ", run.Job.Round.Number))
		if run.Uses(s.nodes[1], "mlx5_1") {
			return runnertest.Fail(cause.StageTransfer, cause.TransferError)
		}
		return runnertest.Pass()
	})

	operator, killed := s.api.LaunchOperator(s, api, program), 0
	revive := func() {
		killer.mu.Lock()
		defer killer.mu.Unlock()
		if killer.killedAt == "" {
			return
		}
		killed++
		s.Logf("kill %d %s", killed, killer.killedAt)
		if killer.killedAt, operator = "", s.api.LaunchOperator(s, api, program); killed < *kills {
			killer.set(operator, random)
		}
	}
	run := func(name string) (v1alpha1.DaplTestStatus, []v1alpha1.Result) {
		test := s.newTest(name)
		testenv.Eventually(s, func() error { revive(); return s.api.Create(s.Context(), test) })
		testenv.Eventually(s, func() error { revive(); return s.ended(test) })
		return test.Status, s.results(test)
	}

	wantStatus, wantResults := run("undisturbed")
	if wantStatus.Phase != v1alpha1.PhaseFailed || wantStatus.Passed == 0 {
		s.Fatalf("left alone, the test ends with %+v", wantStatus)
	}
	killer.mu.Lock()
	killer.set(operator, random)
	killer.mu.Unlock()
	for i := 1; killed < *kills && !s.Failed(); i++ {
		status, results := run(fmt.Sprint("test-", i))
		history := cmpopts.IgnoreFields(status, "Attempts", "StartTime", "CompletionTime", "Conditions")
		if diff := cmp.Diff(wantStatus, status, history) + cmp.Diff(wantResults, results); diff != "" {
			s.Errorf("with -seed=%d, test %d differs (-undisturbed +got):\n%s", *seed, i, diff)
		}
	}
	var pods corev1.PodList
	must(s, s.api.List(s.Context(), &pods, client.InNamespace(s.name)))
	if len(pods.Items) > 0 {
		s.Errorf("%d runners were left behind", len(pods.Items))
	}
}
