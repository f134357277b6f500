package runnerpod

import (
	"fmt"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/controllers/internal/podtoken"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

func TestOnlyAPodsOwnTokenProvesARunner(t *testing.T) {
	api := testenv.Client(t, testenv.Start(t))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "default"}}
	must(t, api.Create(t.Context(), account))
	var pods [2]*corev1.Pod
	for i := range pods {
		test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("test", i), UID: "uid"}}
		pods[i] = (&Config{Image: "image", Port: 61900}).pod(test, &planner.Plan{Pool: "soft"}, new(fakenode.ReadyNode("n1")), 1)
		must(t, api.Create(t.Context(), pods[i]))
	}
	token := func(pod *corev1.Pod, audiences ...string) string {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
		if pod != nil {
			request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name}
		}
		must(t, api.SubResource("token").Create(t.Context(), account, request))
		return request.Status.Token
	}
	set := (&Manager{tokens: podtoken.NewReviewer(api)}).NewSet()
	own := runnerapi.Credentials{Key: runnerapi.NewIdentity().Public(), Token: token(pods[0], runnerapi.TokenAudience)}
	must(t, set.Verify(t.Context(), pods[0].UID, own))

	for name, token := range map[string]string{
		"no token": "", "not a token": "x", "another pod's": token(pods[1], runnerapi.TokenAudience),
		"no pod's": token(nil, runnerapi.TokenAudience), "one for the API server": token(pods[0]),
	} {
		if set.Verify(t.Context(), pods[0].UID, runnerapi.Credentials{Key: runnerapi.NewIdentity().Public(), Token: token}) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	set.manager = nil // a second review would panic
	must(t, set.Verify(t.Context(), pods[0].UID, own))
}
