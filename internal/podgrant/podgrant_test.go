package podgrant

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestFind(t *testing.T) {
	grant := func(uid types.UID) v1alpha1.Grant {
		return v1alpha1.Grant{Namespace: "jobs", Pod: "worker", PodUID: uid, Container: "main", Resource: "kubedapl.io/ib"}
	}
	shared := grant("new")
	shared.Resource = "rdma/hca"
	type grants = []v1alpha1.Grant
	for name, c := range map[string]struct {
		listed    grants
		aheadFrom string
		confirmed time.Duration // after the pod's admission
		want      grants
	}{
		"listed":                                {listed: grants{shared, grant("new")}, want: grants{grant("new")}},
		"listed beside a predecessor":           {listed: grants{grant("old"), grant("new")}, want: grants{grant("new")}},
		"sent ahead":                            {listed: grants{grant("old")}, aheadFrom: "node1", want: grants{grant("new")}},
		"sent by another node":                  {aheadFrom: "node2"},
		"no UID, too early to tell":             {listed: grants{grant("")}},
		"no UID":                                {listed: grants{grant("")}, confirmed: time.Second, want: grants{grant("")}},
		"another UID, a kubelet that is silent": {listed: grants{grant("old")}, confirmed: -time.Hour},
		"another UID, confirmed":                {listed: grants{grant("old")}, confirmed: time.Second, want: grants{grant("old")}},
	} {
		t.Run(name, func(t *testing.T) {
			admitted := time.Unix(1e9, 0)
			mounts := []corev1.VolumeMount{{Name: v1alpha1.DatConfVolume}}
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: "jobs", Name: "worker", UID: "new"},
				Spec:       corev1.PodSpec{NodeName: "node1", Containers: []corev1.Container{{Name: "plain"}, {Name: "main", VolumeMounts: mounts}}},
				Status:     corev1.PodStatus{StartTime: &metav1.Time{Time: admitted}},
			}
			api := fake.NewClientBuilder().WithScheme(testenv.Scheme())
			if c.aheadFrom != "" {
				api.WithObjects(v1alpha1.NewRDMAGrant(c.aheadFrom, grant("new")))
			}
			node := &v1alpha1.RDMANodeStatus{Grants: c.listed, GrantsTime: &metav1.Time{Time: admitted.Add(c.confirmed)}}
			got, err := Find(t.Context(), api.Build(), pod, node)
			if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
				t.Errorf("error %v; grants (-want +got):\n%s", err, diff)
			}
		})
	}
}
