package audit

import (
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/inventory"
)

var (
	lspciLink = map[string]*regexp.Regexp{
		"max":     regexp.MustCompile(`LnkCap:.*Speed ([\d.]+)GT/s.*Width x(\d+)`),
		"current": regexp.MustCompile(`LnkSta:\s+Speed ([\d.]+)GT/s.*Width x(\d+)`),
	}
)

// fromLspci builds the server that `lspci -vvv` describes, and returns its adapters' functions by name.
func fromLspci(t *testing.T) (server, map[string]string) {
	s, adapters := server{sysfstest.New(t), t}, map[string]string{}
	for _, listed := range sysfstest.GPUServer(t) {
		entry, title, function, address := listed.Entry, listed.Title, listed.Path, path.Base(listed.Path)[len("0000:"):]
		for which, pattern := range lspciLink {
			if link := pattern.FindStringSubmatch(entry); link != nil {
				s.setLink(function, which, link[1], link[2])
			}
		}
		if strings.Contains(title, "3D controller: NVIDIA") {
			s.addGPU(function)
		}
		for model, rate := range map[string]string{"ConnectX-7": "400", "ConnectX-6 Dx": "100"} {
			if strings.Contains(title, model) {
				adapters[address] = function
				s.Add(sysfstest.Device{
					Name: address, Parent: function, Files: files{"board_id": model, "device/vendor": "0x15b3", "device/device": rate},
					Ports: []files{roce().With(files{"rate": rate + " Gb/sec (4X)"})},
				})
			}
		}
	}
	return s, adapters
}

// Sixteen of its links are "downgraded".
func TestAHealthyGPUServerGetsNoWarning(t *testing.T) {
	s, adapters := fromLspci(t)
	if got := s.warnings(inventory.Layout{}); len(adapters) != 12 || len(got) > 0 {
		t.Fatalf("%d ports, of 12, with warnings %q", len(adapters), got)
	}

	switchUplink := path.Join(adapters["3c:00.0"], "..", "..")
	s.setLink(switchUplink, "current", 32, 4)
	if got := s.warnings(inventory.Layout{}); len(got) != 1 || !strings.HasPrefix(got[0], "3c:00.0 PCIeDowngraded") {
		t.Errorf("with one switch's uplink at x4, got %q", got)
	}
}
