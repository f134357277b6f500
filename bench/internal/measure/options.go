package measure

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// Options say which rows to measure, and how often.
type Options struct {
	Runs   int
	Filter *regexp.Regexp // on the names of rows; nil takes all
}

// Flags defines -runs and -rows, which fill the returned options.
func Flags(flags *flag.FlagSet) *Options {
	o := &Options{}
	flags.IntVar(&o.Runs, "runs", 5, "measure each subject this many `times`")
	flags.Func("rows", "measure only the rows whose names match this `pattern`", func(pattern string) (err error) {
		o.Filter, err = regexp.Compile(pattern)
		return err
	})
	return o
}

// Select returns the rows that match the filter.
func (o Options) Select(rows []Row) []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return o.Filter != nil && !o.Filter.MatchString(r.Name) })
}

// Run measures the selected rows and prints their table, with a line of progress for each run.
//
// Each round runs every series once, and every other round goes backwards, so that neither a change
// in the machine's speed nor the order favours a subject. A failed run ends the benchmark, unless
// its series has retries: leaving it out would bias the result. A missed target is a result, not an
// error.
func (o Options) Run(ctx context.Context, rows []Row, table, progress io.Writer) error {
	if o.Runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	if rows = o.Select(rows); len(rows) == 0 {
		fmt.Fprintf(progress, "no row matches %v\n", o.Filter)
		return nil
	}
	jobs := jobsOf(rows)
	for round := 1; round <= o.Runs; round++ {
		for _, j := range jobs {
			value, err := j.measure(ctx, progress)
			if err != nil {
				return err
			}
			j.series.Sample = append(j.series.Sample, value)
			fmt.Fprintf(progress, "%d/%d %s, %s: %s %s\n", round, o.Runs, j.row.Name, j.series.Name, Format(value), j.row.Unit)
		}
		slices.Reverse(jobs)
	}
	return WriteTable(table, rows)
}

// A job is a series, with the first row that shows it.
type job struct {
	series *Series
	row    Row
}

func (j job) measure(ctx context.Context, progress io.Writer) (float64, error) {
	for retries := j.series.Retries; ; retries-- {
		value, err := j.series.Measure(ctx)
		if err == nil {
			return value, nil
		}
		err = fmt.Errorf("measure %s of %s: %w", j.row.Name, j.series.Name, err)
		if retries == 0 || ctx.Err() != nil {
			return 0, err
		}
		fmt.Fprintln(progress, "trying again:", err)
	}
}

func jobsOf(rows []Row) (jobs []job) {
	for _, row := range rows {
		for _, s := range []*Series{row.Ours, row.Peer} {
			if s != nil && s.Measure != nil && !slices.ContainsFunc(jobs, func(j job) bool { return j.series == s }) {
				jobs = append(jobs, job{s, row})
			}
		}
	}
	return jobs
}
