package report_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/fabric/simulate"
	"github.com/kubedapl/kubedapl/report"
)

var screenshot = flag.String("screenshot", "", "write the picture for the docs to this absolute path")

// chromium opens page in a headless browser, and returns what that prints.
func chromium(t *testing.T, page string, flags ...string) string {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("this test needs chromium on PATH: %v", err)
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "report.html")
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+filepath.Join(dir, "profile"))
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, program, append(flags, "file://"+path)...)
	var log strings.Builder
	command.Stderr, command.WaitDelay = &log, 30*time.Second
	out, err := command.Output()
	if err != nil {
		t.Fatalf("chromium: %v\n%s", err, &log)
	}
	return string(out)
}

// layout is what the browser made of a page.
type layout struct {
	Title, Verdict string
	// Foreign counts the elements that run or load something, apart from the probe.
	Foreign int
	Wide    bool
	// Dark is set if the page's background is, and Faint lists the texts whose contrast with theirs is below 4.5.
	Dark  bool
	Faint []string
	// Banners are the marks of a rail's or the fabric's fault, and Bottom is where the overview ends.
	Banners []string
	Bottom  float64
	Strips  []struct {
		Caption string
		// Failed lists the places of the nodes that are painted as failed, and Rings holds the tips of the rings.
		Failed []int
		Rings  []string
	}
	Maps []struct {
		Caption string
		Rows    []string
		Blamed  []string
		// Crowded counts the labels that overlap their neighbour or leave the picture.
		Crowded int
		// Failed lists, as "ROW>COLUMN", the labels whose lines cross in a cell that is painted as failed.
		Failed []string
	}
}

const probe = `<script>
const box = e => e.getBoundingClientRect(), text = e => e.textContent;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const bottom = box(document.querySelector('#overview')).bottom, banners = all('#overview .banner').map(text);
const strips = all('.rail').map(rail => {
  const {width, height} = rail.querySelector('svg').viewBox.baseVal, red = rail.querySelector('[fill="url(#failed)"]');
  const isRed = i => red?.isPointInFill(new DOMPoint(Math.floor(i / height) + .5, i % height + .5));
  return {caption: text(rail.firstElementChild).trim().replace(/\s+/g, ' '), rings: all('circle', rail).map(text),
    failed: [...Array(width * height).keys()].filter(isRed)};
});
const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(v => ((v / 255 + .055) / 1.055) ** 2.4)
  .reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
const behind = e => getComputedStyle(e).backgroundColor == 'rgba(0, 0, 0, 0)' ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
const faint = all('h1, p, small, i, #overview th, #overview td, #overview b').filter(e => {
  const a = light(getComputedStyle(e).color), b = light(behind(e));
  return text(e) && Math.max(a / b, b / a) < 4.5;
}).map(text);
all('details').forEach(e => e.open = true);
const maps = [...document.querySelectorAll('figure')].map(figure => {
  const labels = [...figure.querySelectorAll('text')], svg = figure.querySelector('svg'), red = figure.querySelector('.failed');
  const rows = labels.slice(0, labels.length / 2), columns = labels.slice(labels.length / 2), failed = [];
  if (red) for (const row of rows) for (const column of columns) {
    const middle = new DOMPoint((box(column).left + box(column).right) / 2, (box(row).top + box(row).bottom) / 2);
    if (red.isPointInFill(middle.matrixTransform(red.getScreenCTM().inverse()))) failed.push(text(row) + '>' + text(column));
  }
  const crowded = rows.filter((row, i) => box(row).left < box(svg).left - 1 || i > 0 && box(row).top < box(rows[i - 1]).bottom - 1);
  return {caption: text(figure.querySelector('figcaption')), rows: rows.map(text), crowded: crowded.length, failed,
    blamed: rows.filter(row => row.classList.contains('blamed')).map(text)};
});
document.body.textContent = JSON.stringify({title: document.title, verdict: text(document.body.firstElementChild), maps,
  strips, banners, bottom, faint, dark: light(behind(document.body)) < .2,
  foreign: document.querySelectorAll('script, img, link, iframe, [src], [href]').length - 1,
  wide: document.documentElement.scrollWidth > innerWidth});
</script>`

// inspect lays the page out without its security policy, which would stop the probe and hide a lapse in escaping.
func inspect(t *testing.T, r *report.Report, flags ...string) layout {
	t.Helper()
	page := render(t, r.WriteHTML)
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'.*>`)
	if !policy.MatchString(page) {
		t.Error("the page has no security policy")
	}
	dom := chromium(t, policy.ReplaceAllString(page, "")+probe, append(flags, "--window-size=1280,900", "--dump-dom")...)
	_, body, _ := strings.Cut(dom, "<body>")
	var seen layout
	if err := json.NewDecoder(strings.NewReader(html.UnescapeString(body))).Decode(&seen); err != nil {
		t.Fatalf("%v in %.500s", err, body)
	}
	if seen.Foreign != 0 || seen.Wide {
		t.Errorf("the page has %d foreign elements; wider than the window: %t", seen.Foreign, seen.Wide)
	}
	if len(seen.Faint) > 0 {
		t.Errorf("these are hard to read: %.300q", seen.Faint)
	}
	return seen
}

func TestHeatMapsAreReadableAt64Nodes(t *testing.T) {
	seen := inspect(t, simulated(t, 64, 8, plan.AllPeers))
	if !strings.HasPrefix(seen.Verdict, "Failed: Port gpu-7 mlx5_0:1 fails") || len(seen.Maps) != 8 {
		t.Fatalf("%d maps under %q", len(seen.Maps), seen.Verdict)
	}
	for _, m := range seen.Maps {
		if len(m.Rows) != 64 || m.Rows[9] != "gpu-10" || m.Crowded > 0 {
			t.Errorf("%s has %d crowded labels among %q", m.Caption, m.Crowded, m.Rows)
		}
	}
	if m := seen.Maps[0]; len(m.Failed) != 2*63 || !slices.Equal(m.Blamed, []string{"gpu-7", "gpu-12"}) {
		t.Errorf("%s has %d failed cells, and blames %q", m.Caption, len(m.Failed), m.Blamed)
	}
	if m := seen.Maps[1]; !strings.HasPrefix(m.Caption, "Rail 7") || !slices.Equal(m.Failed, []string{"gpu-3>gpu-10", "gpu-10>gpu-3"}) {
		t.Errorf("the second map is %s, with failed cells %q", m.Caption, m.Failed)
	}
}

func TestNamesAndMessagesStayTextInABrowser(t *testing.T) {
	r := warn(hostile(markup), func(v1alpha1.PortRef) []v1alpha1.PortWarning {
		return []v1alpha1.PortWarning{{Reason: markup, Message: markup}}
	})
	inspect(t, r)
	// With more nodes, the strips name some of them.
	for i := range maxTableNodes {
		r.Results = append(r.Results, v1alpha1.Result{Client: v1alpha1.PortRef{Node: fmt.Sprint("<img src=x>", i)}, Server: r.Results[0].Server})
	}
	seen := inspect(t, r)
	if seen.Verdict != "Failed: "+markup || seen.Title != "Failed: DaplTest "+markup {
		t.Errorf("the verdict is %q, and the title %q", seen.Verdict, seen.Title)
	}
}

func TestThePageStaysSmallAt1000Nodes(t *testing.T) {
	page := render(t, simulated(t, 1000, 8, 3).WriteHTML)
	if len(page) > 400<<10 || !strings.Contains(page, `class="blamed">gpu-1 &#43;10<`) {
		t.Errorf("the page has %d bytes, or does not mark the block of gpu-7", len(page))
	}
}

func TestScreenshot(t *testing.T) {
	path := *screenshot
	if path == "" {
		path = filepath.Join(t.TempDir(), "report.png")
	}
	r := tested(simulate.Config{Nodes: 8}, func(f *simulate.Fabric) {
		badPorts(f)
		slowRail(f)
	})
	chromium(t, render(t, warn(r, narrowPCIe(8)).WriteHTML), "--window-size=920,482", "--hide-scrollbars", "--screenshot="+path)
	// A blank page of this size compresses to a few kilobytes.
	if info, err := os.Stat(path); err != nil || info.Size() < 30<<10 {
		t.Errorf("the page did not render under its security policy: %v, %v", info, err)
	}
}
