package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/report"
)

const (
	pollInterval = 500 * time.Millisecond
	// noStatusTimeout is how long a new test may lack a status before that is worth a word.
	noStatusTimeout = 15 * time.Second
)

// follow prints each change of test's progress until it ends, and goes on after an API server's restart.
func (p *plugin) follow(ctx context.Context, c *cluster, test *v1alpha1.DaplTest, timeout time.Duration) error {
	start, last, reported := time.Now(), "", map[string]bool{}
	showOnce := func(line string) {
		if !reported[line] {
			reported[line] = true
			p.note("%6s  %s", "", line)
		}
	}
	show := func(line string) {
		if line != last {
			last = line
			p.note("%6s  %s%s", time.Since(start).Round(time.Second), line, timeLeft(test, time.Now()))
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
			showOnce(fmt.Sprintf("Node %s is not being tested (%s): %s", node.Node, node.Reason, node.Message))
		}
		for _, result := range status.Failures {
			showOnce(report.Describe(result))
		}
		return false, nil
	})
}

func progress(status v1alpha1.DaplTestStatus) string {
	line := cmp.Or(status.Summary, unclaimed)
	if done := status.Total(); done > 0 {
		line += fmt.Sprintf(" Done %d of %d: %d failed, %d slow.", done, status.Planned, status.Failed, status.Slow)
	}
	return line
}

// timeLeft goes by the pace so far. It leaves out the retests that a fault will add.
func timeLeft(test *v1alpha1.DaplTest, now time.Time) string {
	status := &test.Status
	if status.StartTime == nil {
		return ""
	}
	spent := now.Sub(status.StartTime.Time)
	var left time.Duration
	if done := status.Total(); done > 0 {
		left = time.Duration(float64(spent) * float64(int(status.Planned)-done) / float64(done))
	}
	if test.Spec.Duration != nil {
		left = max(left, test.Spec.Duration.Duration-spent)
	}
	if left < time.Second {
		return ""
	}
	return " About " + duration.HumanDuration(left) + " left."
}
