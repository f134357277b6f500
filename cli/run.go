package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func (p *plugin) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [NAME]",
		Short: "Create a test, follow it and show its report",
		Example: `  kubectl dapl run
  kubectl dapl run --node gpu-7 && kubectl uncordon gpu-7
  kubectl dapl run -f fabric.yaml --min-bandwidth 360G --ttl 24h
  kubectl dapl run --pool ib --selector burnin=new --peers all -o junit > fabric.xml`,
		Args: cobra.MaximumNArgs(1),
	}
	fields, following := newSpecFlags(command), newFollowFlags(command)
	file := command.Flags().StringP("filename", "f", "", "start from the DaplTest in this file; - is standard input")
	command.RunE = func(command *cobra.Command, names []string) (err error) {
		test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{GenerateName: "run-"}}
		if command.Flags().Changed("filename") {
			if test, err = readInput(p.In, *file, readManifest); err != nil {
				return err
			}
		}
		if given := *p.flags.Namespace; given != "" && test.Namespace != "" && given != test.Namespace {
			return fmt.Errorf("%s is for namespace %s, not %s; remove one of the two", *file, test.Namespace, given)
		}
		if len(names) > 0 {
			test.Name = names[0]
		}
		if err := fields.apply(&test.Spec); err != nil {
			return err
		}
		c, err := p.connect()
		if err != nil {
			return err
		}
		return p.run(command.Context(), c, test, following)
	}
	return command
}

// followFlags are those of a command that waits for a test and shows its report.
type followFlags struct {
	output  *format
	timeout *time.Duration
}

func newFollowFlags(command *cobra.Command) followFlags {
	return followFlags{
		formatFlag(command),
		command.Flags().Duration("timeout", 2*time.Hour, "how long to wait for the verdict beyond the test's duration, time in the queue included"),
	}
}

func (p *plugin) run(ctx context.Context, c *cluster, test *v1alpha1.DaplTest, flags followFlags) error {
	if *flags.timeout <= 0 {
		return errors.New("--timeout must be above zero")
	}
	test.Namespace = cmp.Or(test.Namespace, c.namespace)
	// An older installation would drop a field that it does not know, and pass a test of other nodes.
	if err := c.Create(ctx, test, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		return fmt.Errorf("create the test: %w", err)
	}
	p.note("Created DaplTest %s in namespace %s.", test.Name, test.Namespace)
	err := p.follow(ctx, c, test, *flags.timeout+ptr.Deref(test.Spec.Duration, metav1.Duration{}).Duration)
	if wait.Interrupted(err) {
		return fmt.Errorf("stopped waiting for test %[1]s, which carries on; see it with kubectl dapl report -n %[2]s %[1]s, "+
			"or stop it with kubectl dapl cancel -n %[2]s %[1]s", test.Name, test.Namespace)
	}
	if err != nil {
		return err
	}
	r, err := c.gather(ctx, test)
	if err != nil {
		return err
	}
	return flags.output.print(p.Out, r)
}
