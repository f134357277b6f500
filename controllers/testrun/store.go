package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const reportsPerPage = 50

var errBrokenRecord = errors.New("the test cannot be continued")

// ownedMeta returns the metadata of a report or runner of test.
func ownedMeta(test *v1alpha1.DaplTest, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       test.Namespace,
		Name:            ownedName(test, suffix),
		Labels:          map[string]string{v1alpha1.LabelTest: test.Name, v1alpha1.LabelTestUID: string(test.UID)},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(test, v1alpha1.GroupVersion.WithKind("DaplTest"))},
	}
}

// ownedName includes some of the UID, since an earlier test of the same name may not be collected yet.
func ownedName(test *v1alpha1.DaplTest, suffix string) string {
	return fmt.Sprintf("%s-%.8s-%s", test.Name, test.UID, suffix)
}

const (
	planSuffix = "plan"
	// revisedPlanSuffix names the plan that replaces the first when partners drop out before any round has run.
	revisedPlanSuffix = "plan-2"
)

func (p part) suffix() string { return fmt.Sprintf("%d-%d", p.round, p.index) }

// readRecord reads test's reports. It returns nil if the test has not started.
func (r *reconciler) readRecord(ctx context.Context, test *v1alpha1.DaplTest) (*record, error) {
	reports := map[string]*v1alpha1.DaplTestReport{}
	for next, more := "", true; more; more = next != "" {
		var page v1alpha1.DaplTestReportList
		err := r.live.List(ctx, &page, client.InNamespace(test.Namespace),
			client.MatchingLabels{v1alpha1.LabelTestUID: string(test.UID)}, client.Limit(reportsPerPage), client.Continue(next))
		if err != nil {
			return nil, fmt.Errorf("list reports of %s: %w", client.ObjectKeyFromObject(test), err)
		}
		for i := range page.Items {
			reports[page.Items[i].Name] = &page.Items[i]
		}
		next = page.Continue
	}
	return recordFrom(test, reports)
}

func recordFrom(test *v1alpha1.DaplTest, reports map[string]*v1alpha1.DaplTestReport) (*record, error) {
	saved := cmp.Or(reports[ownedName(test, revisedPlanSuffix)], reports[ownedName(test, planSuffix)])
	if saved == nil && test.Status.StartTime != nil {
		return nil, fmt.Errorf("%w: report %s has been deleted", errBrokenRecord, ownedName(test, planSuffix))
	}
	if saved == nil {
		return nil, nil
	}
	rec, err := loadRecord(saved)
	if err == nil {
		rec.replay(func(p part) *v1alpha1.DaplTestReport { return reports[ownedName(test, p.suffix())] })
	}
	return rec, err
}

func loadRecord(saved *v1alpha1.DaplTestReport) (*record, error) {
	p, err := decodePlan(saved.Plan)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBrokenRecord, err)
	}
	rec, err := newRecord(p)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBrokenRecord, err)
	}
	return rec, nil
}

// store creates report and returns it. If an earlier attempt got there first, it returns that one.
func (r *reconciler) store(ctx context.Context, report *v1alpha1.DaplTestReport) (*v1alpha1.DaplTestReport, error) {
	key := client.ObjectKeyFromObject(report)
	err := r.client.Create(ctx, report)
	if apierrors.IsAlreadyExists(err) {
		report = &v1alpha1.DaplTestReport{}
		err = r.live.Get(ctx, key, report)
	}
	if err != nil {
		return nil, fmt.Errorf("store report %s: %w", key.Name, err)
	}
	return report, nil
}

// storeRound stores the reports of run's round, which has ended. After an error it can be called again.
func (r *reconciler) storeRound(ctx context.Context, test *v1alpha1.DaplTest, run *run, runners map[string]runner) error {
	round := run.round
	if round.reports == nil {
		round.reports = round.makeReports(runners)
	}
	// The first report goes alone, since replay learns from it what kind of round this was.
	for size := 1; len(round.parts) > 0; size = parallelWrites {
		parts := firstOf(round.parts, size)
		stored := make([]*v1alpha1.DaplTestReport, len(parts))
		var writes errgroup.Group
		for i, part := range parts {
			writes.Go(func() (err error) {
				report := round.reports[i].DeepCopy() // the reply is decoded into it, and it may be needed again
				report.ObjectMeta = ownedMeta(test, part.suffix())
				stored[i], err = r.store(ctx, report)
				return err
			})
		}
		if err := writes.Wait(); err != nil {
			return err
		}
		for i, part := range parts {
			run.record.add(part, stored[i])
		}
		round.parts, round.reports = round.parts[len(parts):], round.reports[len(parts):]
	}
	run.round = nil
	return nil
}
