//go:build lab && soak

package cluster

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// imageHasThePinnedRDMACore holds the image to docs/adapters.md.
func imageHasThePinnedRDMACore(t *testing.T) {
	ns := newNamespace(t, restricted)
	p := ns.newPod(t, cluster.Guests[2], "soft", "auto")
	ns.awaitPods(t)

	const version = "65.0"
	providers := "bnxt_re cxgb4 efa erdma hfi1verbs hns ionic ipathverbs irdma mana mlx4 mlx5 mthca ocrdma qedr rxe siw vmw_pvrdma"

	// ldd -r binds every symbol, as loading does. It exits with 0 even if one is missing.
	got := p.shell(t, "main", `
		for library in libibverbs librdmacm; do readlink /usr/lib/*/$library.so.1 | cut -d. -f5-; done
		for name in $(cut -d' ' -f2 /etc/libibverbs.d/*.driver); do test -e /usr/lib/*/libibverbs/lib$name-rdmav*.so; echo $name; done
		LD_PRELOAD=libdat2.so.2 ldd -r /usr/lib/*/libibverbs/*.so /usr/lib/*/libdaplo*.so.2 /usr/lib/libdaplgo.so.2 /usr/local/bin/dapltest 2>&1 |
			grep -e 'not found' -e undefined || true`)
	if diff := cmp.Diff(strings.Fields(version+" "+version+" "+providers), strings.Fields(got)); diff != "" {
		t.Errorf("versions and providers (-want +got):\n%s", diff)
	}
}
