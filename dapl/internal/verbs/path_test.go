package verbs

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func mustChoose(t *testing.T, cfg Config, netdevs []netdev) settings {
	t.Helper()
	p, err := choose(cfg, allPorts, netdevs)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRoCEPathSuitsThePeer(t *testing.T) {
	p := mustChoose(t, Config{Netdev: "net1", CM: SocketCM, TOS: new(uint8(106)), SL: new(uint8(3))}, podWith(macvlan))
	if local := p.localEndpoint(5, 4); local.gid != gidOf("fe80::9") || local.preferredGID != gidOf("10.1.0.9") {
		t.Errorf("offered %+v, want the link-local GID where stock scm looks", local)
	}

	peer := endpoint{qp: 17, gid: gidOf("fe80::a"), mtu: mtu4096, readsIn: 2}
	want := path{peerQP: 17, peerGID: peer.gid, gidIndex: 8, global: true, mtu: mtu2048, tos: 106, sl: 3, readsIn: 4, readsOut: 2}
	if got := p.pathTo(peer, 4, 8); got != want {
		t.Errorf("to stock scm: got %+v, want %+v", got, want)
	}

	peer.preferredGID, peer.mtu, peer.readsIn = gidOf("10.7.0.1"), mtu256, 0
	want.peerGID, want.gidIndex, want.mtu, want.readsOut = peer.preferredGID, 13, mtu256, 1
	if got := p.pathTo(peer, 4, 8); got != want {
		t.Errorf("to our own: got %+v, want %+v", got, want)
	}
}

func TestInfiniBandPathGoesByLID(t *testing.T) {
	p := mustChoose(t, Config{Device: "mlx5_0", Port: 1}, podWith())
	if lid := p.localEndpoint(5, 4).lid; lid != 26 {
		t.Errorf("offered LID %d, want 26", lid)
	}
	for peerGID, global := range map[string]bool{"fe80::7": false, "fec0:0:0:1::7": true} {
		got := p.pathTo(endpoint{lid: 40, gid: gidOf(peerGID), mtu: mtu4096}, 1, 1)
		if got.peerLID != 40 || got.global != global {
			t.Errorf("to %s: got %+v, want LID 40 and global %v", peerGID, got, global)
		}
	}
}

func TestRoCEEndsNeedAddressesOfOneKind(t *testing.T) {
	cfg := Config{Device: "mlx5_1", Port: 1, CM: SocketCM}
	plans := map[string]settings{
		"link-local": mustChoose(t, cfg, podWith(iface(3, "net1", "", "fe80::9"))),
		"IPv6":       mustChoose(t, cfg, podWith(iface(3, "net1", "", "fe80::9", "fd00::9"))),
		"IPv4":       mustChoose(t, cfg, podWith(macvlan)),
	}
	for serverKind, server := range plans {
		if err := server.checkGIDs(endpoint{gid: gidOf("fe80::a")}); err != nil {
			t.Errorf("%s refuses stock scm: %v", serverKind, err)
		}
		for clientKind, client := range plans {
			err := server.checkGIDs(client.localEndpoint(1, 1))
			if clientKind == serverKind {
				if err != nil {
					t.Errorf("%s at both ends: %v", clientKind, err)
				}
				continue
			}
			// Each end's message says whether its own port is the one without an address.
			text := map[bool]string{true: "mlx5_1 port 1 has no IP address", false: "the peer's port has"}
			wantFault(t, err, transport.ErrNoAddress, text[serverKind == "link-local"])
			wantFault(t, client.refusal(encodeRefusal(err)).Err, transport.ErrNoAddress, text[clientKind == "link-local"])
		}
	}
}

func TestRefusalForLackOfAPathIsUnreachable(t *testing.T) {
	p := mustChoose(t, Config{Netdev: "net1", CM: SocketCM}, podWith(macvlan))
	got := p.refusal(encodeRefusal(fmt.Errorf("no RDMA path: %w", syscall.ETIMEDOUT)))
	if got.Kind != transport.Unreachable || !errors.Is(got.Err, syscall.ETIMEDOUT) || got.OutOfBand {
		t.Errorf("got %+v, want an unreachable peer", got)
	}
	if got := p.refusal(nil); got.Kind != transport.Refused {
		t.Errorf("from stock scm: got %+v, want a refusal", got)
	}
}
