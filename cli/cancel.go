package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const cancelTimeout = time.Minute

func (p *plugin) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel TEST",
		Short: "Stop a test, and keep its results",
		Long:  "Stop a test, and keep the results of its finished rounds. It changes no node's verdict or quarantine.",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			ctx := command.Context()
			c, err := p.connect()
			if err != nil {
				return err
			}
			test, err := c.test(ctx, names)
			if err != nil {
				return err
			}
			if test.Status.Phase.Finished() {
				p.say("Test %s had already ended: %s", test.Name, test.Status.Summary)
				return nil
			}
			before := test.DeepCopy()
			metav1.SetMetaDataAnnotation(&test.ObjectMeta, v1alpha1.AnnotationCancel, "true")
			if err := c.Patch(ctx, test, client.MergeFrom(before)); err != nil {
				return fmt.Errorf("cancel test %s: %w", test.Name, err)
			}
			if err := p.follow(ctx, c, test, cancelTimeout); wait.Interrupted(err) {
				return fmt.Errorf("test %s is marked to stop, but has not yet; check that kubedapl-operator is running", test.Name)
			} else if err != nil {
				return err
			}
			p.say("Stopped test %s: %s", test.Name, test.Status.Summary)
			return nil
		},
	}
}
