package plan

import (
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/perftest"
)

// Load is what follows from a test's arguments, whatever its tool.
type Load struct {
	// Traffic says what its figures can show.
	Traffic v1alpha1.Traffic
	Memory  v1alpha1.Memory
	// Light is set if it may run on a port that carries a job, and Validates if it checks the bytes that it moves.
	Light, Validates bool
	// Time is how long it runs by the clock. It is zero for a number of iterations.
	Time time.Duration
}

// LoadOf reads a test's arguments. With an error it returns a heavy load.
func LoadOf(test v1alpha1.Test) (Load, error) {
	load, read := Load{Traffic: v1alpha1.TrafficLarge}, (*Load).readDapltest
	if test.Tool == v1alpha1.ToolPerftest {
		read = (*Load).readPerftest
	}
	err := read(&load, test.Args)
	return load, err
}

func (l *Load) readDapltest(text string) error {
	cmd, err := args.ParseTest(text)
	if err != nil {
		return err
	}
	l.Light, l.Validates, l.Time = cmd.Light(), cmd.Validate, cmd.Warmup+cmd.Duration
	l.setTraffic(cmd.FillsLink(), cmd.SmallMessages())
	return nil
}

func (l *Load) readPerftest(text string) error {
	cmd, err := perftest.Parse(text)
	if err != nil {
		return err
	}
	small := cmd.Size() <= args.SmallestMTU
	l.Light, l.Time = cmd.Latency && small, cmd.Duration()
	if cmd.GPU != nil {
		l.Memory = v1alpha1.MemoryGPU
	}
	inFlight, queues := cmd.BytesInFlight()
	l.setTraffic(queues > 1 && cmd.Size() >= args.LineRateMessage && inFlight >= args.LineRateInFlight, small)
	return nil
}

func (l *Load) setTraffic(fillsLink, small bool) {
	if fillsLink {
		l.Traffic = v1alpha1.TrafficLineRate
	} else if small {
		l.Traffic = v1alpha1.TrafficSmall
	}
}
