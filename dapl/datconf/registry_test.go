package datconf_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/dapl/datconf"
)

// fakeProvider is the provider library of the files that the real registry is given.
const fakeProvider = "libfake.so"

// A registry is a folder with testdata/registry.c built in it.
type registry string

func newRegistry(t *testing.T) registry {
	t.Helper()
	if _, err := os.Stat("/usr/include/dat2/udat.h"); err != nil {
		t.Skip("needs the stock registry: install libdapl-dev")
	}
	dir := t.TempDir()
	for _, args := range [][]string{
		{"-o", filepath.Join(dir, "list"), "-ldat2"},
		{"-o", filepath.Join(dir, fakeProvider), "-DPROVIDER", "-shared", "-fPIC"},
	} {
		if out, err := exec.CommandContext(t.Context(), "cc", append([]string{"testdata/registry.c"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	return registry(dir)
}

// opens returns the ia_params of each name that libdat2 loads a provider for.
func (r registry) opens(t *testing.T, text string) map[string]string {
	t.Helper()
	path := filepath.Join(string(r), "dat.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), filepath.Join(string(r), "list"))
	list.Env = []string{"DAT_OVERRIDE=" + path, "LD_LIBRARY_PATH=" + string(r)}
	out, err := list.Output()
	if err != nil {
		t.Fatalf("the registry ended with %v on %q", err, text)
	}
	opened := map[string]string{}
	for line := range strings.SplitSeq(string(out), "\n") {
		if parts := strings.Split(line, "\x00"); len(parts) == 3 {
			opened[parts[1]] = parts[2]
		}
	}
	return opened
}

// damage is what happens to entries: the first text is replaced by the second.
var damage = [][2]string{
	{"\n", "\r\n"}, {"\n", " # note\r\n"}, {"\n", " \t\n\n"}, {"\n", " extra\n"}, {"\n", "\n# \"note\n"}, {"\n", "\nstray words\n"},
	{"name", "\ufeffname"}, {"name", "\tname"}, {"name", "\u00a0name"}, {"name", strings.Repeat("n", 252) + "name"},
	{" u2.0", "\nu2.0"}, {" default", " \\\n default"}, {" v.2.0", "\nv.2.0"}, {"dev 1", "dev\n1"}, {` ""`, "\n\"\""},
	{"u2.0", "u1.2"}, {"u2.0", "u2.1"}, {"u2.0", "k2.0"}, {"u2.0", "U2.0"}, {"u2.0", "u02."}, {"u2.0", `"u2.0"`}, {"u2.0", "u2.0a"},
	{"nonthreadsafe", "threadsafe"}, {"nonthreadsafe", "nonthreadsafeX"}, {"nonthreadsafe", "nonthread"},
	{" default", " nondefault"}, {" default", " defaultY"}, {" default", " Default"}, {" default", ""},
	{fakeProvider, `C:\DAT\dapl2.dll`}, {"v.2.0", "v.2.x"}, {"v.2.0", ".2.0"}, {"v.2.0", "v.10.20"},
	{`"dev 1"`, "dev 1"}, {`"dev 1"`, "dev"}, {`"dev 1"`, "“dev 1”"}, {`"dev 1"`, `"dev \"1\\"`}, {`"dev 1"`, `"dev # 1"`}, {`"dev 1"`, "'dev 1'"},
	{` ""`, ""}, {` ""`, `""`}, {` ""`, " none"}, {` ""`, ` "open`}, {` ""`, ` "C:\dir\"`}, {` ""`, ` "" more "open`}, {" ", "\t"},
}

// damagedFile has entries name0, name1 and so on, each with up to two kinds of damage.
func damagedFile(r *rand.Rand, entries int) string {
	var text strings.Builder
	for i := range entries {
		line := fmt.Sprintf("name%d u2.0 nonthreadsafe default %s v.2.0 \"dev 1\" \"\"\n", i, fakeProvider)
		for range r.IntN(3) {
			d := pick(r, damage...)
			line = strings.Replace(line, d[0], d[1], 1)
		}
		text.WriteString(line)
	}
	return text.String()
}

// passesLint reports whether the lint expects the registry to open e.
func passesLint(f *datconf.File, e datconf.Entry) bool {
	return !slices.ContainsFunc(f.Problems, func(p datconf.Problem) bool {
		return p.Severity == datconf.Error && (p.Line == e.Line || p.Line < e.Line && strings.Contains(p.Message, "no later entry"))
	})
}

func TestLintAgreesWithTheStockRegistry(t *testing.T) {
	stock := newRegistry(t)
	r := rand.New(rand.NewPCG(4, 4))
	const files, entries = 300, 6
	opened := 0
	for range files {
		text := damagedFile(r, entries)
		f := parse(t, text)
		predicted := map[string]string{}
		for _, e := range f.Entries {
			if passesLint(f, e) {
				predicted[e.Name] = e.IAParams
			}
		}
		actual := stock.opens(t, text)
		for name := range actual {
			if !strings.HasPrefix(name, "name") {
				delete(actual, name) // with a character that nobody would type
			}
		}
		if diff := cmp.Diff(actual, predicted); diff != "" {
			t.Fatalf("in\n%s\n(-registry +lint): %s\n%v", text, diff, f.Problems)
		}
		if len(actual) < entries && !f.HasErrors() {
			t.Fatalf("the registry loses an entry of\n%s\nbut the lint has no error", text)
		}
		opened += len(actual)
	}
	if all := files * entries; opened < all/4 || opened > all*3/4 {
		t.Errorf("%d of %d entries opened, so one side of the comparison is barely tested", opened, all)
	}
}

func TestStockRegistryReadsWhatIsRendered(t *testing.T) {
	entries := awkwardEntries(rand.New(rand.NewPCG(5, 5)), 200)
	text, err := datconf.Render("a comment", entries)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{}
	for _, e := range entries {
		want[e.Name] = e.IAParams
	}
	if diff := cmp.Diff(want, newRegistry(t).opens(t, string(text))); diff != "" {
		t.Error(diff)
	}
}
