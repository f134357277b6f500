package measure

import (
	"context"
	"errors"
	"io"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestQuantiles(t *testing.T) {
	for _, c := range []struct {
		sample  Sample
		q, want float64
	}{
		{Sample{7}, 0.99, 7},
		{Sample{9, 1, 5}, 0.5, 5},
		{Sample{4, 1, 3, 2}, 0.5, 2.5},
		{Sample{0, 100}, 0.99, 99},
	} {
		if got := c.sample.Quantile(c.q); got != c.want {
			t.Errorf("quantile %v of %v is %v, want %v", c.q, c.sample, got, c.want)
		}
	}
	if empty := (Sample{}).Median(); !math.IsNaN(empty) || AtMost(1).MetBy(empty) || AtLeast(0).MetBy(empty) {
		t.Errorf("an empty sample has the median %v, and must meet no target", empty)
	}
}

func TestSubjectsAlternateAndAreCompared(t *testing.T) {
	var order, table strings.Builder
	series := func(name string, values ...float64) *Series {
		return &Series{Name: name, Measure: func(context.Context) (value float64, _ error) {
			order.WriteString(name)
			value, values = values[0], values[1:]
			return value, nil
		}}
	}
	shared := series("p", 4, 4, 4)
	rows := []Row{
		{Name: "write", Unit: "GB/s", Ours: series("w", 3, 1, 2), Peer: shared, Target: AtLeast(0.9)},
		{Name: "read", Unit: "GB/s", Ours: series("r", 8, 8, 8), Peer: shared},
		{Name: "size", Unit: "B", Ours: &Series{Sample: Sample{1234.4}}, Target: AtMost(2000)},
		{Name: "other", Ours: series("o")},
	}
	options := Options{Runs: 3, Filter: regexp.MustCompile("write|read|size")}
	if err := options.Run(t.Context(), rows, &table, io.Discard); err != nil {
		t.Fatal(err)
	}
	if got, want := order.String(), "wpr"+"rpw"+"wpr"; got != want {
		t.Errorf("ran in the order %s, want %s", got, want)
	}
	want := `| Measure | Unit | Ours             | Peer | Peer's | Ratio | Target            |
| ---     | ---  | ---              | ---  | ---    | ---   | ---               |
| write   | GB/s | 2.00 (1.00–3.00) | p    | 4.00   | 0.50  | ≥ 0.9, **missed** |
| read    | GB/s | 8.00             | p    | 4.00   | 2.00  |                   |
| size    | B    | 1234             |      |        |       | ≤ 2000, met       |
`
	if diff := cmp.Diff(want, table.String()); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedRunGivesNoTable(t *testing.T) {
	broken := errors.New("broken")
	rows := []Row{{Ours: &Series{Measure: func(context.Context) (float64, error) { return 1, broken }}}}
	var table strings.Builder
	if err := (Options{Runs: 1}).Run(t.Context(), rows, &table, io.Discard); !errors.Is(err, broken) || table.Len() > 0 {
		t.Errorf("got %v and the table %q", err, table.String())
	}
}

func TestRetriesAreReportedAndBounded(t *testing.T) {
	broken := errors.New("broken")
	for failures, want := range map[int]error{2: nil, 3: broken} {
		runs := 0
		peer := &Series{Retries: 2, Measure: func(context.Context) (float64, error) {
			if runs++; runs <= failures {
				return 1, broken
			}
			return 7, nil
		}}
		var progress strings.Builder
		err := (Options{Runs: 1}).Run(t.Context(), []Row{{Ours: peer}}, io.Discard, &progress)
		if !errors.Is(err, want) || strings.Count(progress.String(), "trying again") != 2 {
			t.Errorf("after %d failures: got %v and the progress %q", failures, err, progress.String())
		}
		if err == nil && !cmp.Equal(peer.Sample, Sample{7}) {
			t.Errorf("after %d failures: the sample is %v", failures, peer.Sample)
		}
	}
}
