package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// These keep the status of any cluster on one screen.
const maxWideFaults, maxFaults, maxUnknowns = 3, 6, 3

func (p *plugin) statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Say whether the fabric is all right, now", Args: cobra.NoArgs}
	watch := command.Flags().BoolP("watch", "w", false, "show it again whenever it changes")
	all := command.Flags().Bool("all", false, "list every fault, even if they fill more than a screen")
	command.RunE = func(command *cobra.Command, _ []string) error {
		c, err := p.connect()
		if err != nil {
			return err
		}
		if *watch {
			return p.watchStatus(command.Context(), c, *all)
		}
		status, err := readStatus(command.Context(), c, time.Now())
		if err != nil {
			return err
		}
		return status.print(p.Out, *all)
	}
	return command
}

// fabricStatus is the verdicts of all fabric ports, and what the monitor shows of their pools.
type fabricStatus struct {
	now   time.Time
	nodes int
	ports []judgedPort
	// pools are those with a monitor, which may have stopped.
	pools map[string]*v1alpha1.RDMAPoolStatus
}

type judgedPort struct {
	portverdict.Verdict

	node *v1alpha1.RDMANode
}

func readStatus(ctx context.Context, from client.Reader, now time.Time) (*fabricStatus, error) {
	var nodes v1alpha1.RDMANodeList
	var pools v1alpha1.RDMAPoolList
	if err := errors.Join(from.List(ctx, &nodes, client.UnsafeDisableDeepCopy), from.List(ctx, &pools, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, fmt.Errorf("list RDMANodes and RDMAPools: %w", err)
	}
	s := &fabricStatus{now: now, pools: map[string]*v1alpha1.RDMAPoolStatus{}}
	for i := range pools.Items {
		s.pools[pools.Items[i].Name] = &pools.Items[i].Status
	}
	slices.SortFunc(nodes.Items, func(a, b v1alpha1.RDMANode) int { return cmp.Compare(a.Name, b.Name) })
	for i := range nodes.Items {
		verdicts := portverdict.Of(&nodes.Items[i], now)
		s.nodes += min(len(verdicts), 1)
		for _, verdict := range verdicts {
			if pool := s.pools[verdict.Port.Pool]; verdict.Reason == portverdict.Monitored && (pool == nil || pool.Stale(now)) {
				verdict.Reason, verdict.Message = portverdict.Stale, "the monitor has stopped; check the Deployment kubedapl-operator"
			}
			s.ports = append(s.ports, judgedPort{verdict, &nodes.Items[i]})
		}
	}
	return s, nil
}

func having(ports []judgedPort, healthy corev1.ConditionStatus) []judgedPort {
	return slices.DeleteFunc(slices.Clone(ports), func(port judgedPort) bool { return port.Reason.Healthy() != healthy })
}

func (s *fabricStatus) wideFaults() []v1alpha1.Fault {
	var faults []v1alpha1.Fault
	for _, name := range slices.Sorted(maps.Keys(s.pools)) {
		for _, fault := range s.pools[name].Faults {
			fault.Summary = "Pool " + name + ": " + fault.Summary
			faults = append(faults, fault)
		}
	}
	return faults
}

// verdict also returns what the command ends with.
func (s *fabricStatus) verdict() (string, error) {
	all := display.Plural(len(s.ports), "port") + " on " + display.Plural(s.nodes, "node")
	faulty, unknown, wide := len(having(s.ports, corev1.ConditionFalse)), len(having(s.ports, corev1.ConditionUnknown)), s.wideFaults()
	failed := slices.IndexFunc(s.ports, func(port judgedPort) bool { return port.Reason == portverdict.NodeFailed })
	switch {
	case len(s.ports) == 0:
		return "UNKNOWN: no node shows a fabric port; kubectl dapl ports says why.", errNoVerdict
	case len(wide) > 0:
		return "UNHEALTHY: " + wide[0].Summary + ".", errTrouble
	case faulty > 0:
		return fmt.Sprintf("UNHEALTHY: %d of %s %s a fault.", faulty, all, map[bool]string{true: "has", false: "have"}[faulty == 1]), errTrouble
	case failed >= 0:
		return fmt.Sprintf("UNHEALTHY: node %s has failed a test: %s", s.ports[failed].node.Name, s.ports[failed].Message), errTrouble
	case unknown > 0:
		return fmt.Sprintf("UNKNOWN: no fault is known, but nothing shows that %d of %s work.", unknown, all), errNoVerdict
	case slices.ContainsFunc(s.ports, func(port judgedPort) bool { return port.Reason == portverdict.TestPassed }):
		return "HEALTHY: " + all + " are up, and worked when last tested. To know that they work now, set the chart's monitor.enabled.", nil
	}
	return "HEALTHY: " + all + " answer the monitor's probes.", nil
}

// print returns errTrouble or errNoVerdict unless all is well.
func (s *fabricStatus) print(w io.Writer, all bool) error {
	var text bytes.Buffer
	say := func(format string, args ...any) { fmt.Fprintln(&text, display.Line(fmt.Sprintf(format, args...))) }
	verdict, outcome := s.verdict()
	say("%s", verdict)
	s.printPools(&text)
	section := func(title string, most int, lines []string) {
		if all {
			most = len(lines)
		}
		if len(lines) > 0 {
			fmt.Fprintf(&text, "\n%s:\n", title)
		}
		for _, line := range lines[:min(len(lines), most)] {
			say("  %s", line)
		}
		if len(lines) > most {
			say("  and %d more; --all lists them", len(lines)-most)
		}
	}
	var wide []string
	for _, fault := range s.wideFaults() {
		wide = append(wide, fmt.Sprintf("%s, since %s. %s", fault.Summary, clock(fault.Since.Time), fault.Advice))
	}
	section("Faults beyond one port", maxWideFaults, wide)
	section("Faulty ports", maxFaults, faultLines(having(s.ports, corev1.ConditionFalse)))
	section("Unknown", maxUnknowns, unknownLines(having(s.ports, corev1.ConditionUnknown)))
	_, err := text.WriteTo(w)
	return cmp.Or(err, outcome)
}

func (s *fabricStatus) printPools(w io.Writer) {
	pools := map[string][]judgedPort{}
	for _, port := range s.ports {
		pools[port.Port.Pool] = append(pools[port.Port.Pool], port)
	}
	if len(pools) == 0 {
		return
	}
	table := printers.GetNewTabWriter(w)
	defer table.Flush()
	fmt.Fprintln(table, "\nPOOL\tPORTS\tHEALTHY\tFAULTY\tUNKNOWN\tMONITOR\tLOSS\tROUND TRIP\tLAST TEST")
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		ports, monitor, loss, roundTrip := pools[name], "off", "-", "-"
		if pool := s.pools[name]; pool != nil && pool.Stale(s.now) {
			monitor = "stopped"
		} else if pool != nil {
			if monitor = "on"; pool.Probes > 0 {
				loss, roundTrip = display.Percent(pool.Lost, pool.Probes), display.Latency(pool.RoundTripNanoseconds)
			}
		}
		var tested time.Time
		for _, port := range ports {
			if last, _ := port.node.Status.Verdict(name); last.Time.After(tested) {
				tested = last.Time.Time
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%s\t%s\t%s\t%s\n", display.Line(name), len(ports), len(having(ports, corev1.ConditionTrue)),
			len(having(ports, corev1.ConditionFalse)), len(having(ports, corev1.ConditionUnknown)), monitor, loss, roundTrip, clock(tested))
	}
}

// faultLines puts first the ports that pods hold, and then those that they may still get.
func faultLines(ports []judgedPort) []string {
	holders := func(port judgedPort) int { return nodePort{port.Port, port.node}.holders() }
	offered := func(port judgedPort) int { return map[bool]int{true: 1}[port.Port.Healthy] }
	slices.SortStableFunc(ports, func(a, b judgedPort) int {
		return cmp.Or(cmp.Compare(min(holders(b), 1), min(holders(a), 1)), cmp.Compare(offered(b), offered(a)))
	})
	lines := make([]string, len(ports))
	for i, port := range ports {
		facts := []string{"withheld"}
		if port.Port.Healthy {
			facts[0] = "still offered"
		}
		if port.node.Spec.Tainted {
			facts = append(facts, "node tainted")
		}
		if n := holders(port); n > 0 {
			facts = append(facts, "held by "+display.Plural(n, "container"))
		}
		if fault := port.node.Status.Monitored(port.Port).Fault; fault != nil {
			facts = append(facts, "since "+clock(fault.Since.Time))
		}
		lines[i] = fmt.Sprintf("%s %s (%s): %s", port.node.Name, port.Port.Name(), strings.Join(facts, ", "), port.Message)
	}
	return lines
}

// unknownLines gives each reason once, the commonest first.
func unknownLines(ports []judgedPort) []string {
	var groups [][]judgedPort
	index := map[string]int{}
	for _, port := range ports {
		if _, known := index[port.Message]; !known {
			index[port.Message], groups = len(groups), append(groups, nil)
		}
		groups[index[port.Message]] = append(groups[index[port.Message]], port)
	}
	slices.SortStableFunc(groups, func(a, b []judgedPort) int { return cmp.Compare(len(b), len(a)) })
	lines := make([]string, len(groups))
	for i, group := range groups {
		if lines[i] = group[0].node.Name + " " + group[0].Port.Name(); len(group) > 1 {
			lines[i] += fmt.Sprintf(" and %d more", len(group)-1)
		}
		lines[i] += ": " + group[0].Message
	}
	return lines
}

// clock gives a time in the user's zone. An age would change with every second of a watch.
func clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}
