package health

import (
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// In a script, each word is one scan, 10 s after the last: up, down, a counter's new value, or a pause.
// A word that ends in "!" expects the port to be withheld.
func TestHistories(t *testing.T) {
	for name, tc := range map[string]struct{ script, reason string }{
		"three drops, then a quiet minute":     {"up down up down up down! up! 30s! 30s", "flapping"},
		"a fourth drop starts the wait again":  {"up down up down up down! up! down! up! 40s! 20s", "flapping"},
		"drops far apart":                      {"up down up 3m down up 3m down up", ""},
		"a port that starts down":              {"down up down up down up", ""},
		"drops between scans":                  {"link_downed=7 link_downed=8 link_downed=10! 1m", "flapping"},
		"a drop that is both seen and counted": {"link_downed=0 down link_downed=1 up down link_downed=2 up", ""},
		"large values that stay":               {"link_downed=200 symbol_error=60000 up up up up", ""},
		"errors that keep coming":              {"symbol_error=0 symbol_error=50 symbol_error=100 symbol_error=150! up! 1m", "symbol_error keeps rising"},
		"one burst":                            {"symbol_error=0 symbol_error=9000 up up up", ""},
		"a trickle":                            {"symbol_error=0 symbol_error=1 symbol_error=2 symbol_error=3 symbol_error=4", ""},
		"errors while the link trains":         {"symbol_error=0 down symbol_error=50 symbol_error=100 symbol_error=150 up", ""},
		"resets":                               {"link_downed=90 link_downed=0 link_downed=1", ""},
		"a counter that was unreadable":        {"link_downed=N/A link_downed=90 link_downed=N/A link_downed=99", ""},
		"errors from elsewhere in the fabric":  {"port_rcv_errors=0 port_rcv_errors=500 port_rcv_errors=1000 port_rcv_errors=1500", ""},
	} {
		t.Run(name, func(t *testing.T) {
			tree := sysfstest.New(t, sysfstest.Device{Name: "mlx5_0", Parent: "0000:3b:00.0", Ports: []sysfstest.Files{sysfstest.IB()}})
			var monitor Monitor
			now := time.Now()
			for i, word := range strings.Fields(tc.script) {
				word, want := strings.CutSuffix(word, "!")
				step := counterInterval
				if counter, value, ok := strings.Cut(word, "="); ok {
					tree.Write("sys/class/infiniband/mlx5_0/ports/1/counters/"+counter, value)
				} else if pause, err := time.ParseDuration(word); err == nil {
					step = pause
				} else {
					tree.SetState("mlx5_0", 1, map[string]string{"up": "4: ACTIVE", "down": "1: DOWN"}[word])
				}
				now = now.Add(step)
				inv, err := (&inventory.Scanner{Root: tree.Root}).Scan(now)
				if err != nil {
					t.Fatal(err)
				}
				monitor.Judge(now, inv.All())
				port := inv.Ports[0]
				if port.Withheld != want || want && (port.Status.Healthy || !strings.Contains(port.Status.Reason, tc.reason)) {
					t.Fatalf("word %d, %s: withheld is %t: %+v", i, word, port.Withheld, port.Status)
				}
			}
		})
	}
}
