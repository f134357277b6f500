package podrequest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func annotations(pairs ...string) map[string]string {
	all := map[string]string{"kubedapl.io/rdma": "1", "example.com/other": "ignored"}
	for i := 0; i < len(pairs); i += 2 {
		all["kubedapl.io/"+pairs[i]] = pairs[i+1]
	}
	return all
}

func TestParseForgivesCaseSpacesAndRepeats(t *testing.T) {
	got, err := Parse(annotations("rdma", " ALL\r\n", "pool", "RoCE", "provider", "Cma", "containers", "a,\n b,a,",
		"interfaces", "net1, net2.100\n", "aliases", "\tofa-v2-ib0", "dat-conf-path", "/etc/rdma/dat.conf\n"))
	want := Request{
		Amount: All, Pool: "roce", Provider: CMA, Containers: []string{"a", "b"},
		Interfaces: []string{"net1", "net2.100"}, Aliases: []string{"ofa-v2-ib0"}, Path: "/etc/rdma/dat.conf",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v; request (-want +got):\n%s", err, diff)
	}
}

func TestRefusalsNameTheRightValues(t *testing.T) {
	var many []string
	for i := range maxItems + 1 {
		many = append(many, fmt.Sprint("n", i))
	}
	for _, tc := range []struct {
		pairs []string
		want  string
	}{
		{[]string{"rdma", "true"}, `kubedapl.io/rdma: "true" is not one of: 1, 2, 4, 8 (up to 64 in an exclusive pool), all, external`},
		{[]string{"rdma", "0"}, "1, 2, 4, 8"},
		{[]string{"rdma", "65"}, "up to 64"},
		{[]string{"rdma", "99999999999999999999"}, "up to 64"},
		{[]string{"rdma", ""}, "empty; use one of: 1, 2"},
		{[]string{"provider", "mcm"}, "auto, go, cma, scm, ucm"},
		{[]string{"interface", "net1"}, "no such annotation; use one of: kubedapl.io/rdma"},
		{[]string{"interfaces", "net1 net2"}, "separate several with commas"},
		{[]string{"interfaces", "sixteen-letters-"}, "at most 15"},
		{[]string{"interfaces", strings.Join(many, ",")}, "limit of 64"},
		{[]string{"aliases", "a\nb u2.0 nonthreadsafe default evil.so x.1.0 \"\" \"\""}, "not an adapter name"},
		{[]string{"aliases", "#a"}, "not an adapter name"},
		{[]string{"aliases", "dapl1"}, "is taken"},
		{[]string{"dat-conf-path", "dat.conf"}, "absolute path"},
		{[]string{"dat-conf-path", "/etc/"}, "absolute path"},
		{[]string{"dat-conf-path", "/etc/../dat.conf"}, "absolute path"},
		{[]string{"dat-conf-path", "/$(HOME)"}, "absolute path"},
		{[]string{"rdma", "external"}, "needs kubedapl.io/interfaces"},
		{[]string{"rdma", "external", "interfaces", "net1", "pool", "ib"}, "in no pool"},
		{[]string{"provider", "scm", "interfaces", "net1"}, "auto, go, cma"},
		{[]string{"rdma", "x", "provider", "y"}, "external\nannotation kubedapl.io/provider"},
	} {
		if _, err := Parse(annotations(tc.pairs...)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q gave %v, want a refusal with %q", tc.pairs, err, tc.want)
		}
	}
}
