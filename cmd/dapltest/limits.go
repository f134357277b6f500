package main

import (
	"context"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
)

// limitLines are worded as scripts for stock dapltest expect.
var limitLines = map[args.Resource]string{
	args.LimitIA:      "IAs opened: %d",
	args.LimitPZ:      "PZs created: %d",
	args.LimitCNO:     "CNOs created: %d",
	args.LimitEVD:     "EVDs created: %d",
	args.LimitEP:      "EPs created: %d",
	args.LimitRSP:     "RSPs created: %d",
	args.LimitPSP:     "PSPs created: %d",
	args.LimitLMR:     "LMRs created: %d",
	args.LimitRecvs:   "recv buffers posted per EP: %d",
	args.LimitLMRSize: "Largest LMR was %#x bytes",
}

type limitsReport struct {
	verdict
	Limits []limitRecord `json:"limits"`
}

type limitRecord struct {
	Test    args.Resource `json:"test"`
	Reached int           `json:"reached"`
	Refusal string        `json:"refusal,omitempty"`
}

func (p program) limits(ctx context.Context, cmd args.Command) int {
	open := func() (*dapl.IA, error) { return provider.Open(cmd.IA) }
	records := []limitRecord{}
	var err error
	for _, resource := range cmd.Resources {
		var limit dapltest.Limit
		if limit, err = dapltest.FindLimit(ctx, open, cmd, resource); err != nil {
			break
		}
		r := limitRecord{Test: resource, Reached: limit.Reached}
		if limit.Refusal != nil {
			r.Refusal = limit.Refusal.Error()
		}
		records = append(records, r)
		if !cmd.JSON {
			p.printLimit(r)
		}
	}
	if cmd.JSON {
		p.printJSON(limitsReport{verdictOf(err), records})
	} else if err != nil {
		p.printFailure(err)
	}
	return statusOf(err)
}

func (p program) printLimit(r limitRecord) {
	fmt.Fprintf(p.stdout, "LimitTest: "+limitLines[r.Test]+"\n", r.Reached)
	if r.Refusal != "" {
		fmt.Fprintf(p.stdout, "    no more: %s\n", r.Refusal)
	}
}
