package journal

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

const (
	// version must rise whenever the same decisions would give other parts, or results that cannot be compared.
	version = 4
	// maxDecisionBytes is what fits in a report of 512 KiB, as base64.
	maxDecisionBytes = 380 << 10
	maxExpandedBytes = 64 << 20
)

// ErrTooLarge is the refusal of a plan that cannot be stored.
var ErrTooLarge = errors.New("the plan does not fit in one report; select fewer nodes")

// decision is a plan, a retest or, with neither, another pass through the plan.
type decision struct {
	Version int           `json:"version"`
	Plan    *planner.Plan `json:"plan,omitempty"`
	Ports   packedPorts   `json:"ports,omitzero"`
	// Retest is the number of a retest.
	Retest int32 `json:"retest,omitempty"`
	// Rounds are those of the plan, or the one of the retest.
	Rounds []packedRound `json:"rounds,omitempty"`
}

// decisionSuffix names the nth decision, from 1.
func decisionSuffix(n int) string {
	if n == 1 {
		return "plan"
	}
	return fmt.Sprint("plan-", n)
}

// Revise adds a plan in place of the first. No result may have been recorded.
func (j *Journal) Revise(p *planner.Plan) error {
	return j.decide(decision{Plan: p, Ports: packPorts(p), Rounds: packRounds(p.Ports, p.Rounds...)})
}

// Repeat adds another pass through the plan.
func (j *Journal) Repeat() error { return j.decide(decision{}) }

// Retest adds a round of retests among the plan's ports.
func (j *Journal) Retest(number int32, pairs plan.Round) error {
	return j.decide(decision{Retest: number, Rounds: packRounds(j.plan.Ports, pairs)})
}

// decide compresses d, so that even a large plan is stored by a single write.
func (j *Journal) decide(d decision) error {
	d.Version = version
	var encoded bytes.Buffer
	zip := gzip.NewWriter(&encoded)
	if err := errors.Join(json.NewEncoder(zip).Encode(d), zip.Close()); err != nil {
		return fmt.Errorf("encode plan: %w", err)
	}
	if encoded.Len() > maxDecisionBytes {
		return ErrTooLarge
	}
	j.add(decisionSuffix(j.decisions+1), v1alpha1.DaplTestReport{Plan: encoded.Bytes()}, j.takeDecision)
	return nil
}

func decode(report *v1alpha1.DaplTestReport) (d decision, err error) {
	zip, err := gzip.NewReader(bytes.NewReader(report.Plan))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(zip, maxExpandedBytes)).Decode(&d)
	}
	switch {
	case d.Version != version && (err == nil || d.Version != 0): // a field of another version may have another type
		return d, fmt.Errorf("%w: another version of the operator started it, and their results cannot be compared", ErrBroken)
	case err != nil:
		return d, fmt.Errorf("%w: decode report %s: %w", ErrBroken, report.Name, err)
	}
	return d, nil
}

// takeDecision takes in the next stored decision.
func (j *Journal) takeDecision(report *v1alpha1.DaplTestReport) error {
	d, err := decode(report)
	if err != nil {
		return err
	}
	p := j.plan
	if d.Plan != nil {
		p = d.Plan
		if err := d.Ports.unpack(p); err != nil {
			return fmt.Errorf("%w: report %s: %w", ErrBroken, report.Name, err)
		}
	}
	if p == nil || p.Peers < 1 || len(p.Tests) == 0 {
		return fmt.Errorf("%w: report %s has no plan with peers and tests", ErrBroken, report.Name)
	}
	rounds, err := unpackRounds(p.Ports, d.Rounds)
	if err != nil {
		return fmt.Errorf("%w: report %s: %w", ErrBroken, report.Name, err)
	}
	j.decisions++
	switch {
	case d.Plan != nil:
		p.Rounds = rounds
		j.setPlan(p)
	case d.Retest > 0:
		j.retesting = true
		for _, pairs := range rounds {
			j.addRound(pairs, part{retest: d.Retest})
		}
	default:
		j.addPass()
	}
	return nil
}
