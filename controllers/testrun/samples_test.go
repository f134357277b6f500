package testrun

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// A test that is running during an upgrade ends, since the earlier release measured in another way.
func TestAnEarlierReleasesTestIsStopped(t *testing.T) {
	read := func(file string, into client.Object) {
		text, err := os.ReadFile(file)
		must(t, err)
		must(t, yaml.UnmarshalStrict(text, into))
	}
	releases, err := filepath.Glob("../../api/v1alpha1/testdata/*")
	if err != nil || len(releases) == 0 {
		t.Fatalf("found %d releases: %v", len(releases), err)
	}
	for _, release := range releases {
		test, reports := &v1alpha1.DaplTest{}, map[string]*v1alpha1.DaplTestReport{}
		read(filepath.Join(release, "dapltest.yaml"), test)
		files, err := filepath.Glob(filepath.Join(release, "dapltestreport-*.yaml"))
		must(t, err)
		for _, file := range files {
			report := &v1alpha1.DaplTestReport{}
			read(file, report)
			reports[report.Name] = report
		}
		_, err = recordFrom(test, reports)
		if !errors.Is(err, errBrokenRecord) {
			t.Fatalf("%s: got %v", release, err)
		}
		test.Status.Planned += 6 // as if a round were still to run
		got, want := interrupted(test, err, time.Now()), test.Status.Counts
		want.NotRun += 6
		if got.Phase != v1alpha1.PhaseIncomplete || got.Counts != want || !strings.Contains(got.Summary, "another version of the operator started it") {
			t.Errorf("%s: got %s %+v %q, want Incomplete %+v", release, got.Phase, got.Counts, got.Summary, want)
		}
	}
}
