//go:build lab

package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func TestPathOptionsReachTheWire(t *testing.T) {
	dapltest, client, server := ourDapltest(t), node2.Addr(lab.RoCE), node1.Addr(lab.RoCE)
	// Reliable connected packets only: rdma_cm's own messages are datagrams.
	const overIPv4, overIPv6 = "ip and udp port 4791 and udp[8] < 32", "ip6 and udp port 4791 and ip6[48] < 32"
	for options, c := range map[string]struct{ filter, want string }{
		"cm=rdma tos=104":         {overIPv4 + " and src " + client, "tos 0x68"},
		"cm=rdma tos=72":          {overIPv4 + " and src " + server, "tos 0x48"},
		"cm=socket tos=104":       {overIPv4, "tos 0x68"},
		"cm=socket gid=0 tos=104": {overIPv6, "class 0x68"},
	} {
		t.Run(options, func(t *testing.T) {
			line := fmt.Sprintf(`path u2.0 nonthreadsafe default libdaplgo.so.2 kubedapl.2.0 "rxe0 1 %s" ""`+"\n", options)
			if err := os.WriteFile(filepath.Join(guests.Share, "path.conf"), []byte(line), 0o644); err != nil {
				t.Fatal(err)
			}
			const conf = "DAT_OVERRIDE=/share/path.conf"
			capture := serve(t, node1, "listening on", "tcpdump", "-nv", "--immediate-mode", "-c", "1", "-i", "eth1", c.filter)
			serve(t, node1, "Service Point Ready", "env", conf, dapltest, "-T", "S", "-D", "path")
			run(t, node2, "env", conf, dapltest, "-T", "T", "-s", server, "-D", "path", "-i", "2", "client", "SR", "256", "server", "SR", "256")
			if err := capture.Wait(); err != nil || !strings.Contains(capture.Output(), c.want) {
				t.Errorf("the first packet lacks %q (%v)", c.want, err)
			}
		})
	}
}

// The kernel gives up on a neighbour after three seconds.
func TestAddressResolutionLastsAsLongAsTheTimeout(t *testing.T) {
	server := serveDapltest(t, ourDapltest(t), cmaOnRxe)
	forward := func(on bool) {
		if err := node1.SetForwarding(context.WithoutCancel(t.Context()), lab.RoCE, on); err != nil {
			t.Error(err)
		}
	}
	forward(false)
	defer forward(true)
	run(t, node2, "ip", "neighbour", "flush", "dev", lab.RoCE.Netdev)
	if report := awaitReport(t, startOurClient(t, server.clientCommand(t, "-T T --timeout 2s client SR server SR"))); report.Cause != string(cause.Unreachable) {
		t.Errorf("with no answer in time, got %+v", report)
	}
	client := startOurClient(t, server.clientCommand(t, "-T T -i 1 --timeout 2m client SR server SR"))
	time.Sleep(10 * time.Second)
	forward(true)
	if report := awaitReport(t, client); report.Outcome != "Passed" {
		t.Error(report.Message)
	}
}
