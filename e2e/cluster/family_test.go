//go:build lab && soak

package cluster

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

// With LAB_IPV6=1, this shows that nothing needs IPv4.
func TestIPFamily(t *testing.T) {
	for _, g := range cluster.Guests {
		other := map[bool]string{true: "-4", false: "-6"}[lab.IPv6()]
		if out, err := g.Exec(t.Context(), "ip", other, "address", "show", "scope", "global"); err != nil || strings.Contains(out, "inet") {
			t.Fatalf("%s has an address of the other family (%v):\n%s", g.Name, err, out)
		}
	}
	for _, pool := range []string{lab.RoCE.Name, lab.IWARP.Name, "soft"} {
		t.Run(pool+"/pods", func(t *testing.T) {
			ns := newNamespace(t, privileged)
			server, client := ns.newPod(t, cluster.Guests[0], pool, "auto"), ns.newPod(t, cluster.Guests[1], pool, "auto")
			ns.awaitPods(t)
			wantText(t, client.exec(t, "dapltest check"), "PASSED")
			address := strings.TrimSpace(server.exec(t, "printenv KUBEDAPL_ADDRESSES"))
			if pool == "soft" {
				address = ns.kubectl(t, "get", "pod", server.name, "--output=jsonpath={.status.podIP}")
			}
			if parsed, err := netip.ParseAddr(address); err != nil || parsed.Is6() != lab.IPv6() {
				t.Fatalf("the server's address is %q", address)
			}
			transact(t, end{server, ours}, end{client, ours}, address)
		})
		t.Run(pool+"/DaplTest", func(t *testing.T) {
			newNamespace(t, privileged).runDaplTest(t, "{pool: "+pool+"}").wantPassed(t)
		})
	}
}
