package datconf_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/dapl/datconf"
)

func TestRender(t *testing.T) {
	got, err := datconf.Render("Generated.\r\n\nDo not edit.", []datconf.Entry{
		datconf.NewEntry("ib0", datconf.CMA, "ib0 0"),
		datconf.NewEntry("rail", datconf.Go, "mlx5_0 1 cm=socket"),
	})
	if want := "# Generated.\n#\n# Do not edit.\n" + first + "\n" + second + "\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestRenderRefusesWhatTheFormatCannotHold(t *testing.T) {
	for _, e := range []datconf.Entry{
		datconf.NewEntry("", datconf.Go, ""),
		datconf.NewEntry(strings.Repeat("n", 256), datconf.Go, ""),
		datconf.NewEntry("a\n"+first, datconf.Go, ""),
		datconf.NewEntry("a", datconf.Go, "net1 0\" \"\"\n"+first),
		datconf.NewEntry("a", datconf.Go, "net1\x00 0"),
		datconf.NewEntry("a\r", datconf.Go, ""),
		datconf.NewEntry("a", "mcm", ""),
		{Name: "a", API: "2", Library: "l", ProviderVersion: "v.1.0"},
		{Name: "a", API: "u2.0", Library: "l", ProviderVersion: "v"},
	} {
		if text, err := datconf.Render("", []datconf.Entry{e}); err == nil {
			t.Errorf("rendered %q", text)
		}
	}
}

// awkwardText is made of everything that means something to a reader of dat.conf.
func awkwardText(r *rand.Rand) string {
	var text strings.Builder
	for range r.IntN(6) {
		text.WriteString(pick(r, " ", "\t", `"`, `\`, "#", "a", "é", "“", "\u00a0", "\ufeff", " u2.0 "))
	}
	return text.String()
}

// awkwardEntries name a library that the lint does not check.
func awkwardEntries(r *rand.Rand, n int) []datconf.Entry {
	entries := make([]datconf.Entry, n)
	for i := range entries {
		entries[i] = datconf.NewEntry(fmt.Sprint(awkwardText(r), i, awkwardText(r)), datconf.Go, awkwardText(r))
		entries[i].Library, entries[i].PlatformParams = fakeProvider, awkwardText(r)
	}
	return entries
}

func checkRoundTrip(t *testing.T, text []byte, want []datconf.Entry) *datconf.File {
	t.Helper()
	f := parse(t, string(text))
	if diff := cmp.Diff(want, f.Entries, ignoreLine); diff != "" {
		t.Fatalf("%q reads back differently: %s", text, diff)
	}
	return f
}

func TestRenderedTextStaysText(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		entries := awkwardEntries(r, 3)
		text, err := datconf.Render(awkwardText(r)+"\n"+first+"\r"+first, entries)
		if err != nil {
			t.Fatal(err)
		}
		wantProblem(t, checkRoundTrip(t, text, entries), "", 0, "")
	}
}

func FuzzParse(f *testing.F) {
	sample, err := os.ReadFile("testdata/sample.conf")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(sample))
	r := rand.New(rand.NewPCG(3, 3))
	for range 50 {
		f.Add(damagedFile(r, 2))
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := datconf.Parse("fuzz", []byte(text))
		if err != nil {
			return
		}
		if len(file.Entries) == 0 && !file.HasErrors() {
			t.Error("a file with no entries passed the lint")
		}
		for _, p := range file.Problems {
			if p.Line < 1 || p.Remedy == "" || strings.ContainsAny(p.String(), "\n\r\x1b") {
				t.Errorf("malformed problem %q", p)
			}
		}
		for _, e := range file.Entries {
			if found, err := file.Lookup(e.Name); err != nil || found.Name != e.Name {
				t.Errorf("Lookup(%q) gave %v, %v", e.Name, found, err)
			}
			if p, err := datconf.ParseParams(e.IAParams); err == nil {
				if again, err := datconf.ParseParams(p.String()); err != nil || !cmp.Equal(p, again, equateAddresses) {
					t.Errorf("%q reads back as %q, %v", p, again, err)
				}
			}
			if rendered, err := datconf.Render("", []datconf.Entry{e}); err == nil {
				checkRoundTrip(t, rendered, []datconf.Entry{e})
			}
		}
	})
}
