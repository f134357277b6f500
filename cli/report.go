package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/report"
)

const reportsPerPage = 50

func (p *plugin) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [TEST] [-f FILE]",
		Short: "Show a test's verdict, findings and results",
		Long:  "Show a test's verdict, findings and results. Without a name, show the newest test of the namespace, or of the bundle.",
		Example: `  kubectl dapl report fabric
  kubectl dapl report fabric -o json > fabric.json
  kubectl dapl report -f fabric.json -o html > fabric.html
  kubectl dapl report -f bundle.zip fabric
  kubectl dapl report after-repair --since fabric`,
		Args: cobra.MaximumNArgs(1),
	}
	output := formatFlag(command)
	file := command.Flags().StringP("filename", "f", "", "work the findings out from this JSON report or bundle, with no cluster; - is standard input")
	since := command.Flags().String("since", "", "compare each port with this earlier test, of the cluster or of the bundle")
	sinceFile := command.Flags().String("since-file", "", "the same, with an earlier JSON report, or the newest test of an earlier bundle")
	command.MarkFlagsMutuallyExclusive("since", "since-file", "output")
	command.RunE = func(command *cobra.Command, names []string) error {
		ctx, connect := command.Context(), sync.OnceValues(p.connect)
		fromFile := command.Flags().Changed("filename")
		var r *report.Report
		var err error
		if fromFile {
			r, err = p.readFile(*file, strings.Join(names, ""))
		} else {
			r, err = readCluster(ctx, connect, names)
		}
		if err != nil {
			return err
		}
		var earlier *report.Report
		switch {
		case command.Flags().Changed("since") && fromFile && isBundle(*file):
			earlier, err = p.readFile(*file, *since)
		case command.Flags().Changed("since"):
			earlier, err = readCluster(ctx, connect, []string{*since})
		case command.Flags().Changed("since-file"):
			earlier, err = p.readFile(*sinceFile, "")
		default:
			return output.print(p.Out, r)
		}
		if err != nil {
			return err
		}
		return p.compare(r, earlier)
	}
	return command
}

func readCluster(ctx context.Context, connect func() (*cluster, error), names []string) (*report.Report, error) {
	c, err := connect()
	if err != nil {
		return nil, err
	}
	test, err := c.test(ctx, names)
	if err != nil {
		return nil, err
	}
	return c.gather(ctx, test)
}

// test returns the named test or, without a name, the namespace's newest.
func (c *cluster) test(ctx context.Context, names []string) (*v1alpha1.DaplTest, error) {
	if len(names) > 0 {
		test := &v1alpha1.DaplTest{}
		if err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: names[0]}, test); err != nil {
			return nil, fmt.Errorf("read a test in namespace %s: %w", c.namespace, err)
		}
		return test, nil
	}
	var tests v1alpha1.DaplTestList
	if err := c.List(ctx, &tests, client.InNamespace(c.namespace)); err != nil {
		return nil, fmt.Errorf("list the tests in namespace %s: %w", c.namespace, err)
	}
	if len(tests.Items) == 0 {
		return nil, fmt.Errorf("namespace %s has no DaplTest; start one with kubectl dapl run", c.namespace)
	}
	return new(slices.MaxFunc(tests.Items, func(a, b v1alpha1.DaplTest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })), nil
}

func (p *plugin) compare(r, earlier *report.Report) error {
	switch verdict, err := r.WriteComparison(p.Out, earlier); {
	case err != nil:
		return err
	case verdict == report.NotComparable:
		return errNoVerdict
	case verdict == report.Worse:
		return errTrouble
	}
	return nil
}

// gather collects what the operator has stored of a test, and judges nothing.
func (c *cluster) gather(ctx context.Context, test *v1alpha1.DaplTest) (*report.Report, error) {
	var parts []v1alpha1.DaplTestReport
	var page v1alpha1.DaplTestReportList
	if err := c.listPages(ctx, &page, func() { parts = append(parts, page.Items...) },
		client.InNamespace(test.Namespace), client.MatchingLabels{v1alpha1.LabelTestUID: string(test.UID)}, client.Limit(reportsPerPage)); err != nil {
		return nil, fmt.Errorf("list the reports of test %s: %w", test.Name, err)
	}
	slices.SortStableFunc(parts, func(a, b v1alpha1.DaplTestReport) int { return cmp.Compare(a.Round, b.Round) })
	status := test.Status
	r := &report.Report{
		Phase: cmp.Or(status.Phase, v1alpha1.PhaseQueued), Summary: cmp.Or(status.Summary, unclaimed),
		Name: test.Name, Namespace: test.Namespace, Pool: status.Pool, Planned: status.Planned,
		NotTested: status.NotTested, NotTestedCount: status.NotTestedCount,
		Counts: status.Counts, Tests: status.Tests, Findings: status.Findings,
	}
	markSlow(parts)
	for _, part := range parts {
		r.Results = append(r.Results, part.Results...)
		if status.Phase.Finished() { // they are stored just before the status that they add to
			r.Findings = append(r.Findings, part.Findings...)
		}
	}
	return r, nil
}

// markSlow applies the final diagnosis in some of a test's reports to the results in the others.
func markSlow(parts []v1alpha1.DaplTestReport) {
	results := map[string][]v1alpha1.Result{}
	for _, part := range parts {
		results[part.Name] = part.Results
	}
	for _, part := range parts {
		for _, slow := range part.Slow {
			if stored := results[slow.Report]; int(slow.Index) < len(stored) {
				result := &stored[slow.Index]
				result.Outcome, result.Cause, result.Message = v1alpha1.OutcomeSlow, slow.Cause, slow.Message
			}
		}
	}
}

const unclaimed = "The operator has not taken the test up yet; if this lasts, check that kubedapl-operator is running."
