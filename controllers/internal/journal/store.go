package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
)

const reportsPerPage = 50

// ErrBroken marks a record that cannot be read back.
var ErrBroken = errors.New("the test cannot be continued")

// Store holds the journals of all tests.
type Store struct {
	Writer client.Writer
	// Live must read from the API server. Reports are never cached.
	Live client.Reader
}

func (s Store) newJournal(test *v1alpha1.DaplTest) *Journal {
	return &Journal{
		store: s, test: test.DeepCopy(),
		skipped: map[string]v1alpha1.NotTested{}, lastMissed: map[string]int{}, lastRan: map[string]int{},
	}
}

// Start stores the plan of a test. After an error it may be stored all the same, which Open will show.
func (s Store) Start(ctx context.Context, test *v1alpha1.DaplTest, p *planner.Plan) (*Journal, error) {
	j := s.newJournal(test)
	if err := j.Revise(p); err != nil {
		return nil, err
	}
	if err := j.Save(ctx); err != nil {
		return nil, err
	}
	return j, nil
}

// Open reads test's reports. It returns nil if the test has not started.
func (s Store) Open(ctx context.Context, test *v1alpha1.DaplTest) (*Journal, error) {
	reports := map[string]*v1alpha1.DaplTestReport{}
	for next, more := "", true; more; more = next != "" {
		var page v1alpha1.DaplTestReportList
		err := s.Live.List(ctx, &page, client.InNamespace(test.Namespace),
			client.MatchingLabels{v1alpha1.LabelTestUID: string(test.UID)}, client.Limit(reportsPerPage), client.Continue(next))
		if err != nil {
			return nil, fmt.Errorf("list reports of %s: %w", client.ObjectKeyFromObject(test), err)
		}
		for i := range page.Items {
			reports[page.Items[i].Name] = &page.Items[i]
		}
		next = page.Continue
	}

	j := s.newJournal(test)
	nextDecision := func() string { return owned.Name(test, decisionSuffix(j.decisions+1)) }
	for reports[nextDecision()] != nil {
		if err := j.takeDecision(reports[nextDecision()]); err != nil {
			return nil, err
		}
	}
	if j.plan == nil && test.Status.StartTime != nil {
		return nil, fmt.Errorf("%w: report %s has been deleted", ErrBroken, nextDecision())
	}
	if j.plan == nil {
		return nil, nil
	}
	for _, part := range slices.Clone(j.pending) {
		if report := reports[owned.Name(test, part.suffix())]; report != nil {
			j.takeResults(part, report)
		}
	}
	return j, nil
}

// FirstPlan returns test's first plan, or nil if it has none that can be carried on.
func (s Store) FirstPlan(ctx context.Context, test *v1alpha1.DaplTest) (*planner.Plan, error) {
	var report v1alpha1.DaplTestReport
	key := client.ObjectKey{Namespace: test.Namespace, Name: owned.Name(test, decisionSuffix(1))}
	if err := s.Live.Get(ctx, key, &report); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read report %s: %w", key, err)
	}
	if d, err := decode(&report); err == nil && d.Plan != nil && d.Ports.unpack(d.Plan) == nil {
		return d.Plan, nil
	}
	return nil, nil
}

// write is a report that has yet to be stored.
type write struct {
	report v1alpha1.DaplTestReport
	// take is given what the API server holds under its name.
	take func(stored *v1alpha1.DaplTestReport) error
}

func (j *Journal) add(suffix string, report v1alpha1.DaplTestReport, take func(*v1alpha1.DaplTestReport) error) {
	report.ObjectMeta = owned.Meta(j.test, suffix)
	j.unsaved = append(j.unsaved, write{report, take})
}

// Save stores what has been added. After an error it must succeed before another decision is added.
func (j *Journal) Save(ctx context.Context) error {
	for len(j.unsaved) > 0 {
		batch := bounded.List(j.unsaved, owned.ParallelWrites)
		var writes errgroup.Group
		for i := range batch {
			writes.Go(func() error { return j.store.create(ctx, &batch[i].report) })
		}
		if err := writes.Wait(); err != nil {
			return err
		}
		for i := range batch {
			if err := batch[i].take(&batch[i].report); err != nil {
				return err
			}
			batch[i], j.unsaved = write{}, j.unsaved[1:]
		}
	}
	return nil
}

// create stores report. If an earlier attempt got there first, it replaces report with that one.
func (s Store) create(ctx context.Context, report *v1alpha1.DaplTestReport) error {
	// The reply is decoded into a copy, since report's results share their strings.
	err := s.Writer.Create(ctx, report.DeepCopy())
	if apierrors.IsAlreadyExists(err) {
		var earlier v1alpha1.DaplTestReport
		if err = s.Live.Get(ctx, client.ObjectKeyFromObject(report), &earlier); err == nil {
			*report = earlier
		}
	}
	if err != nil {
		return fmt.Errorf("store report %s: %w", report.Name, err)
	}
	return nil
}
