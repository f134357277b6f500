package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// These leave room for the largest plan with all of its retests.
const (
	maxBytes   = 1 << 30
	maxResults = 2 * plan.MaxResults
)

const expected = `give what "kubectl dapl report -o json" prints, or any JSON object with a list "results"`

// Read parses a report in JSON. Of each result, only the client's and server's nodes, the test and the outcome are required.
func Read(from io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("the report is above the limit of %d GiB", maxBytes>>30)
	}
	var file struct {
		Report
		Results resultList `json:"results"`
	}
	err = json.Unmarshal(data, &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w; %s", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err, expected)
	}
	if err != nil {
		return nil, plainly(err)
	}
	if file.Results == nil {
		return nil, errors.New("there are no results; " + expected)
	}
	file.Report.Results = file.Results
	return &file.Report, nil
}

// plainly words a mismatch of types without Go's names for them.
func plainly(err error) error {
	mismatch, ok := err.(*json.UnmarshalTypeError) //nolint:errorlint // One that is wrapped has its words already.
	switch {
	case !ok:
		return err
	case mismatch.Field == "":
		return fmt.Errorf("a JSON %s stands where an object belongs; %s", mismatch.Value, expected)
	}
	return fmt.Errorf("field %q cannot be a JSON %s", mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:], mismatch.Value)
}

// resultList checks each result as it is read, so that a bad file is refused before it fills memory.
type resultList []v1alpha1.Result

func (list *resultList) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, err := decoder.Token(); err != nil || token != json.Delim('[') {
		return errors.New(`"results" is not a list; ` + expected)
	}
	if *list == nil {
		*list = resultList{}
	}
	for decoder.More() {
		if len(*list) == maxResults {
			return fmt.Errorf("the report has more than the limit of %d results", maxResults)
		}
		result, err := readResult(decoder)
		if err != nil {
			return fmt.Errorf("result %d: %w", len(*list)+1, err)
		}
		*list = append(*list, result)
	}
	return nil
}

var outcomes = []v1alpha1.Outcome{v1alpha1.OutcomePassed, v1alpha1.OutcomeSlow, v1alpha1.OutcomeFailed, v1alpha1.OutcomeNotRun}

func readResult(decoder *json.Decoder) (v1alpha1.Result, error) {
	// Other programs write figures as 9.5e10 or 1850.5.
	var loose struct {
		v1alpha1.Result
		Rate    float64                         `json:"bitsPerSecond"`
		Latency struct{ P50, P99, Max float64 } `json:"latencyNanoseconds"`
	}
	if err := decoder.Decode(&loose); err != nil {
		return v1alpha1.Result{}, plainly(err)
	}
	r := loose.Result
	for _, figure := range []float64{loose.Rate, float64(r.MedianBitsPerSecond), loose.Latency.P50, loose.Latency.P99, loose.Latency.Max} {
		if figure < 0 || figure >= math.MaxInt64 {
			return r, fmt.Errorf("%g is not a possible bandwidth or latency", figure)
		}
	}
	r.BitsPerSecond = int64(loose.Rate)
	r.LatencyNanoseconds = v1alpha1.Latency{P50: int64(loose.Latency.P50), P99: int64(loose.Latency.P99), Max: int64(loose.Latency.Max)}

	for _, name := range []*string{&r.Client.Node, &r.Client.Device, &r.Server.Node, &r.Server.Device, &r.Test, (*string)(&r.Cause)} {
		*name = strings.TrimSpace(*name)
	}
	known := slices.IndexFunc(outcomes, func(o v1alpha1.Outcome) bool {
		return strings.EqualFold(string(o), strings.TrimSpace(string(r.Outcome)))
	})
	switch {
	case r.Client.Node == "":
		return r, errors.New("client.node is missing")
	case r.Server.Node == "":
		return r, errors.New("server.node is missing")
	case r.Test == "":
		return r, errors.New("test is missing")
	case known < 0:
		return r, fmt.Errorf("outcome %.40q is not one of Passed, Slow, Failed and NotRun", r.Outcome)
	case r.Repeats < 0:
		return r, fmt.Errorf("repeats %d is not a number of runs", r.Repeats)
	case r.Retest < 0:
		return r, fmt.Errorf("retest %d is not the number of a round", r.Retest)
	}
	r.Outcome = outcomes[known]
	return r, nil
}
