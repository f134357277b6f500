package report

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Errors  int         `xml:"errors,attr"`
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a suite for the verdict and the findings, and then one for each test, with a
// case for each planned run. The verdict's case fails unless the test has passed.
func (r *Report) WriteJUnit(w io.Writer) error {
	all := &junitReport{Name: r.title()}
	verdict, overall := all.newSuite("verdict"), junitCase{Name: r.title()}
	if r.Phase != v1alpha1.PhasePassed {
		overall.Failure = &junitProblem{Message: r.verdict(), Type: string(r.Phase), Text: r.tally()}
	}
	all.add(verdict, overall)
	for _, f := range r.Findings {
		all.add(verdict, junitCase{Name: f.Summary, Failure: &junitProblem{Message: f.Advice, Type: string(f.Kind), Text: f.Evidence}})
	}
	for _, node := range r.NotTested {
		all.add(verdict, junitCase{Name: "node " + node.Node, Skipped: &junitProblem{Message: fmt.Sprintf("%s: %s", node.Reason, node.Message)}})
	}
	if more := r.MoreNotTested(); more > 0 {
		all.add(verdict, junitCase{Name: "other nodes", Skipped: &junitProblem{Message: fmt.Sprintf("%d more were not tested", more)}})
	}

	suites, repeats := map[string]*junitSuite{}, map[[2]string]int{}
	for _, result := range r.Results {
		if result.Retest > 0 {
			continue
		}
		if suites[result.Test] == nil {
			suites[result.Test] = all.newSuite(result.Test)
		}
		c := junitCase{Name: portName(result.Client) + " to " + portName(result.Server)}
		// Viewers merge cases of one name, and would hide a failure among the repeats of a burn-in.
		key := [2]string{result.Test, c.Name}
		if repeats[key]++; repeats[key] > 1 {
			c.Name += fmt.Sprintf(" (%d)", repeats[key])
		}
		switch result.Outcome {
		case v1alpha1.OutcomeFailed, v1alpha1.OutcomeSlow:
			c.Failure = &junitProblem{Message: trouble(result), Type: string(result.Outcome), Text: result.Log}
		case v1alpha1.OutcomeNotRun:
			c.Skipped = &junitProblem{Message: trouble(result)}
		case v1alpha1.OutcomePassed:
		}
		all.add(suites[result.Test], c)
	}

	document, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	return err
}

func (all *junitReport) newSuite(name string) *junitSuite {
	suite := &junitSuite{Name: name}
	all.Suites = append(all.Suites, suite)
	return suite
}

func (all *junitReport) add(suite *junitSuite, c junitCase) {
	c.Class = suite.Name
	suite.Cases = append(suite.Cases, c)
	suite.Tests++
	all.Tests++
	if c.Failure != nil {
		suite.Failures++
		all.Failures++
	}
	if c.Skipped != nil {
		suite.Skipped++
	}
}
