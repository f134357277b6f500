package health

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/history"
	"github.com/kubedapl/kubedapl/node/inventory"
)

func setCounters(tree *sysfstest.Tree, settings string) {
	ofNetdev := map[string]string{"carrier_down_count": "sys/class/net/eth1/", "rx_crc_errors": "sys/class/net/eth1/statistics/"}
	for setting := range strings.SplitSeq(settings, ",") {
		name, value, _ := strings.Cut(setting, "=")
		tree.Write(cmp.Or(ofNetdev[name], "sys/class/infiniband/mlx5_0/ports/1/counters/")+name, value)
	}
}

func restart(t *testing.T, scanner *inventory.Scanner) *inventory.Scanner {
	t.Helper()
	saveErr := scanner.History.Save(scanner.Root)
	past, err := history.Load(scanner.Root)
	if err := errors.Join(saveErr, err); err != nil {
		t.Fatal(err)
	}
	return &inventory.Scanner{Root: scanner.Root, History: past}
}

// In a script, each word is one scan, 10 s after the last: up, down, a counter's new value, a pause, or a restart.
// A word that ends in "!" expects the port to be withheld.
func TestHistories(t *testing.T) {
	for name, tc := range map[string]struct{ script, reason string }{
		"three drops, then a quiet minute":     {"up down up down up down! up! 30s! 30s", "flapping"},
		"each further drop doubles the wait":   {"up down up down up down! up! down! up! 100s! 10s down! up! 220s! 10s", "flapping"},
		"five drops in a day":                  {"up down up 4h down up 4h down up restart 4h down up 4h down! up! restart! 3m! 40s", "at least 5 times"},
		"five drops in more than a day":        {"up down up 7h down up 7h down up 7h down up 7h down up", ""},
		"the wait has an end":                  {"up down up down up" + strings.Repeat(" down! up!", 20) + " 8h! 1h", "flapping"},
		"Ethernet's carrier":                   {"carrier_down_count=1 carrier_down_count=2 carrier_down_count=4! 1m", "flapping"},
		"a drop in both counters":              {"carrier_down_count=0 link_downed=0 down carrier_down_count=1,link_downed=1 up carrier_down_count=2,link_downed=2", ""},
		"Ethernet's CRC errors":                {"rx_crc_errors=0 rx_crc_errors=50 rx_crc_errors=100 rx_crc_errors=150! 1m", "rx_crc_errors keeps rising"},
		"drops far apart":                      {"up down up 3m down up 3m down up", ""},
		"a port that starts down":              {"down up down up down up", ""},
		"drops between scans":                  {"link_downed=7 link_downed=8 link_downed=10! 1m", "flapping"},
		"a drop that is both seen and counted": {"link_downed=0 down link_downed=1 up down link_downed=2 up", ""},
		"large values that stay":               {"link_downed=200 symbol_error=60000 up up up up", ""},
		"errors that keep coming":              {"symbol_error=0 symbol_error=50 symbol_error=100 symbol_error=150! up! 1m", "symbol_error keeps rising"},
		"errors that fill the counter":         {"symbol_error=0 symbol_error=40000 symbol_error=65535! 1h! symbol_error=0", "symbol_error rose to its maximum"},
		"a counter that was full":              {"symbol_error=65535 up up up", ""},
		"a counter that fills slowly":          {"link_error_recovery=253 link_error_recovery=254 1h link_error_recovery=255 up", ""},
		"one burst":                            {"symbol_error=0 symbol_error=9000 up up up", ""},
		"a trickle":                            {"symbol_error=0 symbol_error=1 symbol_error=2 symbol_error=3 symbol_error=4", ""},
		"errors while the link trains":         {"symbol_error=0 down symbol_error=50 symbol_error=100 symbol_error=150 up", ""},
		"resets":                               {"link_downed=90 link_downed=0 link_downed=1", ""},
		"a counter that was unreadable":        {"link_downed=N/A link_downed=90 link_downed=N/A link_downed=99", ""},
		"errors from elsewhere in the fabric":  {"port_rcv_errors=0 port_rcv_errors=500 port_rcv_errors=1000 port_rcv_errors=1500", ""},
	} {
		t.Run(name, func(t *testing.T) {
			tree := sysfstest.New(t, sysfstest.Device{Name: "mlx5_0", Parent: "0000:3b:00.0", Ports: []sysfstest.Files{sysfstest.Ethernet("eth1")}})
			scanner, tracker := &inventory.Scanner{Root: tree.Root}, Tracker{}
			now := time.Now()
			for i, word := range strings.Fields(tc.script) {
				word, want := strings.CutSuffix(word, "!")
				step := inventory.DetailInterval
				switch pause, err := time.ParseDuration(word); {
				case err == nil:
					step = pause
				case strings.Contains(word, "="):
					setCounters(tree, word)
				case word == "restart":
					scanner, tracker = restart(t, scanner), Tracker{}
				default:
					tree.SetState("mlx5_0", 1, map[string]string{"up": "4: ACTIVE", "down": "1: DOWN"}[word])
				}
				now = now.Add(step)
				inv, err := scanner.Scan(now)
				if err != nil {
					t.Fatal(err)
				}
				tracker.Judge(now, scanner, inv.All())
				port := inv.Ports[0]
				if port.Withheld != want || want && (port.Status.Healthy || !strings.Contains(port.Status.Reason, tc.reason)) {
					t.Fatalf("word %d, %s: withheld is %t: %+v", i, word, port.Withheld, port.Status)
				}
			}
		})
	}
}
