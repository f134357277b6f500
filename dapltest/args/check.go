package args

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// The most that one command may ask for.
const (
	MaxOps         = 100 // including those that -V adds
	MaxThreads     = 256
	MaxConnections = 1024 // threads times endpoints
	MaxSegments    = 32
	MaxTransfer    = 1 << 30 // bytes in one operation
	MaxMemory      = 2 << 30 // bytes of buffers on each side
	MaxIterations  = math.MaxUint32
	MaxWidth       = 64
	MaxMaximum     = 1 << 20
	MaxName        = 255 // bytes in the name of a server or an adapter

	MaxEndpoints = 64 // in mode P
	MinDuration  = time.Millisecond
	MaxDuration  = 24 * time.Hour // also of the warm-up
)

// A bound is one number and the range that it must lie in.
type bound struct {
	name            string
	value, min, max int
}

func within(bounds ...bound) error {
	for _, b := range bounds {
		if b.value < b.min || b.value > b.max {
			return fmt.Errorf("%s is %d; give %d to %d", b.name, b.value, b.min, b.max)
		}
	}
	return nil
}

// Check reports the first thing about c that cannot run. It lets the server's name be missing.
func (c Command) Check() error {
	if len(c.Server) > MaxName || len(c.IA) > MaxName {
		return fmt.Errorf("the name after -s or -D is longer than %d bytes", MaxName)
	}
	if c.Timeout <= 0 {
		return errors.New("--timeout must be above zero, as no wait is unbounded; give a long one, such as 24h")
	}
	if err := within(bound{"-n (port)", c.Port, 1, math.MaxUint16}); err != nil {
		return err
	}
	switch c.Mode {
	case Transaction:
		return c.checkTransaction()
	case Performance:
		return c.checkPerformance()
	case Limit:
		return within(bound{"-w (width)", c.Width, 1, MaxWidth}, bound{"-m (maximum)", c.Maximum, 1, MaxMaximum})
	case Server, Quit:
		return nil
	}
	return fmt.Errorf("unknown mode %q; %s", c.Mode, modeChoices)
}

func (c Command) checkPerformance() error {
	switch {
	case len(c.Ops) != 1 || c.Ops[0].Kind == SendRecv:
		return errors.New("-T P takes one operation, RR or RW, as in: RW 4096 1")
	case c.Duration != 0 && (c.Duration < MinDuration || c.Duration > MaxDuration):
		return fmt.Errorf("--duration is %v; give %v to %v", c.Duration, MinDuration, MaxDuration)
	case c.Warmup < 0 || c.Warmup > MaxDuration:
		return fmt.Errorf("--warmup is %v; give 0 to %v", c.Warmup, MaxDuration)
	}
	if err := within(bound{"--endpoints", c.Endpoints, 1, MaxEndpoints}); err != nil {
		return err
	}
	return c.checkSizes()
}

func (c Command) checkTransaction() error {
	err := within(
		bound{"-t (threads)", c.Threads, 1, MaxThreads},
		bound{"-w (endpoints for each thread)", c.Endpoints, 1, MaxConnections},
		bound{"-t times -w", c.Connections(), 1, MaxConnections},
	)
	if err != nil {
		return err
	}
	if len(c.AllOps()) > MaxOps {
		return fmt.Errorf("%d operations are too many; give at most %d, or %d with -V", len(c.Ops), MaxOps, MaxOps-Barriers)
	}
	var missing []string
	for _, side := range []string{"client", "server"} {
		sends := func(op Op) bool { return op.Kind == SendRecv && op.ByServer == (side == "server") }
		if !slices.ContainsFunc(c.AllOps(), sends) {
			missing = append(missing, side+" SR 256")
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("-T T needs an SR from each side to keep them in step; add: %s", strings.Join(missing, " "))
	}
	if err := checkPairs(c.Ops); err != nil {
		return err
	}
	return c.checkSizes()
}

func checkPairs(ops []Op) error {
	paired := func(i int, byServer bool) bool {
		return i < len(ops) && ops[i].Paired && ops[i].Kind == SendRecv && ops[i].ByServer == byServer
	}
	for i := 0; i < len(ops); i++ {
		switch {
		case paired(i, false) && paired(i+1, true):
			i++
		case ops[i].Paired:
			return fmt.Errorf("operation %d (%s): -f marks a client SR and the server SR straight after it, "+
				"as in: client SR 256 -f server SR 256 -f", i+1, ops[i])
		}
	}
	return nil
}

func (c Command) checkSizes() error {
	if err := within(bound{"-i (iterations)", c.Iterations, 1, MaxIterations}); err != nil {
		return err
	}
	for i, op := range c.Ops {
		err := within(
			bound{"the segment size", op.Size, 0, MaxTransfer},
			bound{"the number of segments", op.Segments, 1, MaxSegments},
			bound{"size times segments", op.Bytes(), 0, MaxTransfer},
		)
		if err != nil {
			return fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	if c.Memory() > MaxMemory {
		return fmt.Errorf("the buffers come to %d MiB on each side and the limit is %d MiB; use smaller sizes or fewer endpoints",
			c.Memory()>>20, MaxMemory>>20)
	}
	return nil
}
