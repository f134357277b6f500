package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	pollInterval = 500 * time.Millisecond
	// noStatusTimeout is how long a new test may lack a status before that is worth a word.
	noStatusTimeout = 15 * time.Second
)

func (p *plugin) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [NAME]",
		Short: "Create a test, follow it and show its report",
		Example: `  kubectl dapl run
  kubectl dapl run --node gpu-7 && kubectl uncordon gpu-7
  kubectl dapl run --pool ib --selector burnin=new --peers all -o junit > fabric.xml`,
		Args: cobra.MaximumNArgs(1),
	}
	test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{GenerateName: "run-"}}
	output, flags := formatFlag(command), command.Flags()
	flags.StringVar(&test.Spec.Pool, "pool", "", "the pool to test (default: the one that a pod gets)")
	flags.StringVar(&test.Spec.Suite, "suite", "", "quick (the default), regress, bandwidth, latency or connections")
	peers := flags.String("peers", "3", "partners for each port, or all")
	selector := flags.StringP("selector", "l", "", "test only the nodes with these labels")
	// Not a StringSlice, which would turn --node "$UNSET" into a test of every node.
	nodes := flags.StringArray("node", nil, "test this node, cordoned or not, against healthy partners; repeat it for more")
	peerSelector := flags.String("peer-selector", "", "take partners from the nodes with these labels (default: the nodes under test, or any for --node)")
	flags.StringVar((*string)(&test.Spec.Rails), "rails", "", "Same (the default) or Cross")
	flags.StringVar(&test.Spec.TopologyKey, "topology-key", "", "pair across the values of this node label, and name a group that is cut off")
	duration := flags.Duration("duration", 0, "repeat the plan for this long")
	timeout := flags.Duration("timeout", 2*time.Hour, "how long to wait for the verdict beyond --duration, time in the queue included")
	command.MarkFlagsMutuallyExclusive("node", "selector")

	command.RunE = func(command *cobra.Command, names []string) error {
		if *timeout <= 0 {
			return errors.New("--timeout must be above zero")
		}
		if len(names) > 0 {
			test.Name, test.GenerateName = names[0], ""
		}
		test.Spec.Peers = new(intstr.Parse(*peers))
		test.Spec.NodeNames = slices.Compact(slices.Sorted(slices.Values(*nodes)))
		var err error
		if *selector != "" {
			if test.Spec.NodeSelector, err = metav1.ParseToLabelSelector(*selector); err != nil {
				return fmt.Errorf("--selector: %w", err)
			}
		}
		if flags.Changed("peer-selector") { // where an empty selector means every node
			if test.Spec.PeerSelector, err = metav1.ParseToLabelSelector(*peerSelector); err != nil {
				return fmt.Errorf("--peer-selector: %w", err)
			}
		}
		if *duration != 0 {
			test.Spec.Duration = &metav1.Duration{Duration: *duration}
		}
		return p.run(command.Context(), test, *duration+*timeout, output)
	}
	return command
}

func (p *plugin) run(ctx context.Context, test *v1alpha1.DaplTest, timeout time.Duration, output *format) error {
	c, err := p.connect()
	if err != nil {
		return err
	}
	test.Namespace = c.namespace
	// An older installation would drop a field that it does not know, and pass a test of other nodes.
	if err := c.Create(ctx, test, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		return fmt.Errorf("create the test: %w", err)
	}
	p.note("Created DaplTest %s in namespace %s.", test.Name, test.Namespace)
	err = p.follow(ctx, c, test, timeout)
	if wait.Interrupted(err) {
		return fmt.Errorf("stopped waiting for test %[1]s, which carries on; see it with kubectl dapl report -n %[2]s %[1]s, "+
			"or end it with kubectl delete dapltest -n %[2]s %[1]s", test.Name, test.Namespace)
	}
	if err != nil {
		return err
	}
	r, err := c.gather(ctx, test)
	if err != nil {
		return err
	}
	return output.print(p.Out, r)
}

// follow prints each change of test's progress until it ends, and rides out an API server's restart.
func (p *plugin) follow(ctx context.Context, c *cluster, test *v1alpha1.DaplTest, timeout time.Duration) error {
	start, last, reported := time.Now(), "", map[v1alpha1.NotTested]bool{}
	show := func(line string) {
		if line != last {
			last = line
			p.note("%6s  %s", time.Since(start).Round(time.Second), line)
		}
	}
	return wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		var now v1alpha1.DaplTest
		err := c.Get(ctx, client.ObjectKeyFromObject(test), &now)
		switch {
		case ctx.Err() != nil:
			return false, ctx.Err()
		case apierrors.IsNotFound(err) || err == nil && now.UID != test.UID:
			return false, fmt.Errorf("test %s was deleted before it ended", test.Name)
		case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return false, fmt.Errorf("follow test %s: %w", test.Name, err)
		case err != nil:
			show("Cannot read the test, and will try again: " + err.Error())
			return false, nil //nolint:nilerr // the test outlasts an API server that is away
		}
		*test = now
		status := now.Status
		if status.Phase.Finished() {
			return true, nil
		}
		if status.Phase != "" || time.Since(start) > noStatusTimeout {
			show(progress(status))
		}
		for _, node := range status.NotTested {
			if !reported[node] {
				reported[node] = true
				p.note("%6s  Node %s is not being tested (%s): %s", "", node.Node, node.Reason, node.Message)
			}
		}
		return false, nil
	})
}

func progress(status v1alpha1.DaplTestStatus) string {
	line := cmp.Or(status.Summary, unclaimed)
	if done := status.Passed + status.Slow + status.Failed + status.NotRun; done > 0 {
		line += fmt.Sprintf(" Done %d of %d: %d failed, %d slow.", done, status.Planned, status.Failed, status.Slow)
	}
	return line
}
