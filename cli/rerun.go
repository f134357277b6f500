package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// maxPairs is the most that a test can list.
const maxPairs = 1024

var tolerateCordon = corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}

func (p *plugin) rerunCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "rerun [TEST]",
		Short:   "Run a test again, or only the pairs that did not pass",
		Long:    "Run a test again, or only the pairs that did not pass. Without a name, take the namespace's newest test.",
		Example: "  kubectl dapl rerun fabric --failed",
		Args:    cobra.MaximumNArgs(1),
	}
	following := newFollowFlags(command)
	failed := command.Flags().Bool("failed", false, "only the pairs of ports with a run that failed, was slow or was stopped")
	command.RunE = func(command *cobra.Command, names []string) error {
		ctx := command.Context()
		c, err := p.connect()
		if err != nil {
			return err
		}
		old, err := c.test(ctx, names)
		if err != nil {
			return err
		}
		// Its labels and owner stay behind, or a schedule would take the copy for one of its own.
		test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{GenerateName: "rerun-"}, Spec: old.Spec}
		test.Spec.Pool = cmp.Or(old.Spec.Pool, old.Status.Pool)
		if *failed {
			if !old.Status.Phase.Finished() {
				return fmt.Errorf("test %s has not ended; wait, or cancel it first", old.Name)
			}
			r, err := c.gather(ctx, old)
			if err != nil {
				return err
			}
			if test.Spec.Pairs, err = troubledPairs(r.Results); err != nil {
				return fmt.Errorf("test %s: %w; leave out --failed", old.Name, err)
			}
			test.Spec.Peers, test.Spec.NodeSelector, test.Spec.PeerSelector, test.Spec.NodeNames = nil, nil, nil, nil
			// The node may have been drained for its repair.
			if !slices.Contains(test.Spec.Runner.Tolerations, tolerateCordon) {
				test.Spec.Runner.Tolerations = append(test.Spec.Runner.Tolerations, tolerateCordon)
			}
			if len(r.Results)-int(old.Status.Retests) < int(old.Status.Planned) || old.Status.NotTestedCount > 0 {
				p.note("Test %s left out some rounds or nodes, and so will this one; leave out --failed to cover them.", old.Name)
			}
		}
		return p.run(ctx, c, test, following)
	}
	return command
}

// troubledPairs lists each pair once, since a pair runs in both directions.
func troubledPairs(results []v1alpha1.Result) ([]v1alpha1.Pair, error) {
	var pairs []v1alpha1.Pair
	listed := map[v1alpha1.Pair]bool{}
	for _, result := range results {
		pair := v1alpha1.Pair{Client: v1alpha1.PairEnd(result.Client), Server: v1alpha1.PairEnd(result.Server)}
		if result.Outcome != v1alpha1.OutcomePassed && !diagnose.SkippedAsBusy(&result) && result.Retest == 0 && !listed[pair] {
			pairs = append(pairs, pair)
			listed[pair], listed[v1alpha1.Pair{Client: pair.Server, Server: pair.Client}] = true, true
		}
	}
	switch {
	case len(pairs) == 0:
		return nil, errors.New("none of its runs failed, was slow or was stopped")
	case len(pairs) > maxPairs:
		return nil, fmt.Errorf("%d pairs did not pass, and a test can list %d", len(pairs), maxPairs)
	}
	return pairs, nil
}
