package survey

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestDefaultPool(t *testing.T) {
	up := func(pool string, gigabits int64) v1alpha1.Port {
		return v1alpha1.Port{Pool: pool, Healthy: true, BitsPerSecond: gigabits * 1e9}
	}
	siw := v1alpha1.Port{Pool: "iwarp", Healthy: true, Software: true, BitsPerSecond: 10e9}
	for name, tc := range map[string]struct {
		ports []v1alpha1.Port
		want  string
	}{
		"never soft, aux or a configured pool": {[]v1alpha1.Port{up("soft", 0), up("ibaux", 400), up("mine", 400)}, ""},
		"the sum over nodes":                   {[]v1alpha1.Port{up("ib", 400), up("roce", 300), up("roce", 300)}, "roce"},
		"only what is healthy":                 {[]v1alpha1.Port{{Pool: "ib", BitsPerSecond: 400e9}, up("roce", 100)}, "roce"},
		"a tie":                                {[]v1alpha1.Port{up("roce", 100), up("ib", 100)}, "ib"},
		"one bad link in equal fabrics":        {[]v1alpha1.Port{up("roce", 1900), up("roce", 100), up("ib", 1900), {Pool: "ib"}}, "ib"},
		"a dead fabric beside an empty cage":   {[]v1alpha1.Port{{Pool: "ib", NeverUp: true}, {Pool: "roce"}}, "roce"},
		"software devices go by order":         {[]v1alpha1.Port{siw, siw, {Pool: "roce", Software: true}}, "roce"},
		"hardware before software":             {[]v1alpha1.Port{{Pool: "roce", Software: true, Healthy: true, BitsPerSecond: 100e9}, up("iwarp", 10)}, "iwarp"},
	} {
		if got := Nodes(slices.Chunk(tc.ports, 1)).DefaultPool(); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

// cluster makes a node of each word: a model, and then its slots. u is up, d is down, n has never been up, m is
// missing, h has hung and . is not there. A capital is in another pool.
func cluster(words []string) [][]v1alpha1.Port {
	nodes := make([][]v1alpha1.Port, len(words))
	for i, word := range words {
		for slot, letter := range word[1:] {
			state := unicode.ToLower(letter)
			port := v1alpha1.Port{Pool: fmt.Sprint(state == letter), Model: word[:1], Slot: fmt.Sprint(slot), Healthy: state == 'u', NeverUp: state == 'n'}
			if port.State = map[rune]string{'m': v1alpha1.PortStateMissing, 'h': v1alpha1.PortStateUnknown}[state]; state != '.' {
				nodes[i] = append(nodes[i], port)
			}
		}
	}
	return nodes
}

func TestLacking(t *testing.T) {
	for last, want := range map[string]string{
		"Xuuuu": "", "Xu.uu": "1", "Xd.nu": "1", "Xumuu": "", "Xu..u": "", "Xu.uuu": "", "Bu.uu": "",
	} {
		nodes := cluster([]string{"Xuuuu", "Xuuud", last})
		usual, got := Nodes(slices.Values(nodes)).Usual(), ""
		for _, ports := range nodes {
			for _, port := range usual.Lacking(ports) {
				got += port.Slot
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", last, got, want)
		}
	}
}

// In the answer, - is unused.
func TestUnused(t *testing.T) {
	for text, want := range map[string]string{
		"Xun Xun":         "Xu- Xu-",
		"Xun":             "Xun",
		"Xun Xun Xuu":     "Xun Xun Xuu",
		"Xun Xun Xud":     "Xun Xun Xud",
		"Xun Xun Buu":     "Xu- Xu- Buu",
		"Xun Bun":         "Xun Bun",
		"Xnn Xnn":         "Xnn Xnn",
		"Xnn Xdn":         "Xnn Xd-",
		"Xun Xun Xmm Xuh": "Xu- Xu- Xmm Xuh",
		"XuuuuN XuuuuN":   "Xuuuu- Xuuuu-",
		"XuuN XuuN":       "XuuN XuuN",
	} {
		words := strings.Fields(text)
		nodes := cluster(words)
		unused := Nodes(slices.Values(nodes)).Unused()
		for i, ports := range nodes {
			for slot, port := range ports {
				if unused.Has(port, ports) {
					words[i] = words[i][:slot+1] + "-" + words[i][slot+2:]
				}
			}
		}
		if got := strings.Join(words, " "); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestOutliers(t *testing.T) {
	usual := v1alpha1.Port{Pool: "roce", Model: "a", MTU: 9000, Firmware: "28.41", BitsPerSecond: 400e9}
	for name, tc := range map[string]struct {
		change func(*v1alpha1.Port)
		others int
		want   string
	}{
		"like the rest":    {func(*v1alpha1.Port) {}, 2, "[]"},
		"MTU and firmware": {func(p *v1alpha1.Port) { p.MTU, p.Firmware = 1500, "28.39" }, 2, "[OddMTU OddFirmware]"},
		"no majority":      {func(p *v1alpha1.Port) { p.MTU, p.Firmware = 1500, "28.39" }, 1, "[]"},
		"another model":    {func(p *v1alpha1.Port) { p.Model, p.MTU, p.Firmware, p.BitsPerSecond = "b", 1500, "22.1", 1e9 }, 2, "[OddMTU]"},
		"another pool":     {func(p *v1alpha1.Port) { p.Pool, p.MTU = "roceaux", 1500 }, 2, "[]"},
		"unknown":          {func(p *v1alpha1.Port) { p.MTU, p.Firmware, p.BitsPerSecond = 0, "", 0 }, 2, "[]"},
		"slower":           {func(p *v1alpha1.Port) { p.BitsPerSecond = 200e9 }, 2, "[LowLinkRate]"},
		"faster":           {func(p *v1alpha1.Port) { p.BitsPerSecond = 800e9 }, 2, "[]"},
		"its node said so": {func(p *v1alpha1.Port) {
			p.BitsPerSecond, p.Warnings = 200e9, []v1alpha1.PortWarning{{Reason: v1alpha1.WarningLowLinkRate}}
		}, 2, "[LowLinkRate]"},
	} {
		port := usual
		tc.change(&port)
		outliers := Nodes(slices.Chunk(append(slices.Repeat([]v1alpha1.Port{usual}, tc.others), port), 1)).Outliers()
		var got []v1alpha1.WarningReason
		for _, warning := range outliers.Warnings(port) {
			got = append(got, warning.Reason)
		}
		if fmt.Sprint(got) != tc.want || len(outliers.Warnings(usual)) > 0 {
			t.Errorf("%s: got %v, want %s; the others got %v", name, got, tc.want, outliers.Warnings(usual))
		}
	}
}
