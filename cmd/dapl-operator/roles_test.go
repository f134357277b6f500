package main

import (
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// team is the tenants' namespace, which enforces Pod Security's restricted level.
const team = "team"

const testerRole = "kubedapl-hardware-tester"

// Most tenants are named after the cluster role that they hold in team.
const (
	viewer = "view"
	editor = "edit"
	admin  = "admin"
	// owner may do anything in team.
	owner = "cluster-admin"
	// clerk may write tests and schedules, also in the operator's namespace, but no pods.
	clerk = "kubedapl-edit"
	// stranger is like owner, and like admin has not been allowed to test hardware. The others have.
	stranger = "stranger"
	// ibTester is an editor who may test only pool ib.
	ibTester = "ib-tester"
)

func (i *installation) addTenants(t *testing.T) {
	aggregator := sim.StartKubernetes(t, i.Config, "kube-controller-manager", "--controllers=clusterrole-aggregation-controller")
	defer aggregator.Kill()
	must(t, i.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: team, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}))
	subject := func(user string) []rbacv1.Subject { return []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}} }
	for namespace, roles := range map[string]map[string]string{
		team:          {viewer: viewer, editor: editor, admin: admin, owner: owner, clerk: clerk, stranger: owner, ibTester: editor},
		sim.Namespace: {clerk: clerk},
	} {
		for user, role := range roles {
			must(t, i.Create(t.Context(), &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: user}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: subject(user),
			}))
		}
	}
	must(t, i.Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: ibTester}, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{v1alpha1.Group}, Resources: []string{"pools"}, ResourceNames: []string{"ib"}, Verbs: []string{"test"},
	}}}))
	for user, role := range map[string]string{editor: testerRole, owner: testerRole, clerk: testerRole, ibTester: ibTester} {
		must(t, i.Create(t.Context(), &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "tests-of-" + user}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: subject(user),
		}))
	}
	// This right is the last to arrive: it passes from kubedapl-view through view and edit.
	testenv.Eventually(t, func() error {
		return i.as(t, admin).List(t.Context(), &v1alpha1.DaplTestList{}, client.InNamespace(team))
	})
}

func (i *installation) configOf(user string) *rest.Config {
	config := rest.CopyConfig(i.Config)
	config.Impersonate.UserName = user
	return config
}

func (i *installation) as(t *testing.T, user string) client.Client {
	return testenv.Client(t, i.configOf(user))
}

func (i *installation) aggregatedRoles(t *testing.T) {
	const read, write = "get list watch", "get list watch create update patch delete deletecollection"
	for resource, wants := range map[string]map[string]string{
		"dapltests":                {viewer: read, editor: write, admin: write},
		"dapltestschedules":        {viewer: read, editor: write, admin: write},
		"rdmagrants":               {viewer: read, editor: read, admin: read},
		"dapltestreports":          {viewer: read, editor: read, admin: read},
		"rdmanodes":                {viewer: read, editor: read, admin: read}, // of use only in a ClusterRoleBinding
		"dapltests/status":         {viewer: "", editor: "", admin: ""},
		"dapltestschedules/status": {viewer: "", editor: "", admin: ""},
		"rdmanodes/status":         {viewer: "", editor: "", admin: ""},
	} {
		for user, want := range wants {
			var allowed []string
			for verb := range strings.FieldsSeq(write) {
				action := &authorizationv1.ResourceAttributes{Namespace: team, Verb: verb, Group: v1alpha1.Group}
				action.Resource, action.Subresource, _ = strings.Cut(resource, "/")
				review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: action}}
				must(t, i.Create(t.Context(), review))
				if review.Status.Allowed {
					allowed = append(allowed, verb)
				}
			}
			if got := strings.Join(allowed, " "); got != want {
				t.Errorf("on %s, %s may %q, want %q", resource, user, got, want)
			}
		}
	}
}
