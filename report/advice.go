package report

import (
	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// advice gives the next step, as a sentence.
func advice(f diagnose.Finding) string {
	switch {
	case f.Stopped:
		return setupAdvice(f.Cause)
	case f.Kind == v1alpha1.FindingGPUPath:
		return gpuPathAdvice
	case f.MayBeByDesign():
		return "Look for the adapter in the node's lspci and kernel log; if it has fewer ports by design, test it apart, with a node selector."
	case f.Kind == v1alpha1.FindingPortMissing:
		return "Look for the adapter in the node's lspci and kernel log, and reseat or replace it."
	case f.Kind == v1alpha1.FindingInconclusive && f.Intermittent:
		return "Test again for longer, and see whether it recurs in the same place."
	case f.Kind == v1alpha1.FindingInconclusive && len(f.Nodes) <= 2:
		return "Test again with a third node that is known to work."
	case f.Transport == v1alpha1.TransportSoft:
		return "Check the pod network there: its CNI plugin, network policies, MTU and load."
	}
	if next := adviceOnCause(f); next != "" {
		return next
	}
	return adviceOnPlace(f)
}

// adviceOnCause is empty where the cause does not point to a remedy.
func adviceOnCause(f diagnose.Finding) string {
	onePort := f.Kind == v1alpha1.FindingPortFault || f.Kind == v1alpha1.FindingPortSlow
	switch f.Cause {
	case cause.LinkDown:
		if lacksSubnetManager(f) {
			return "Check that a subnet manager is running and reaches " + either(onePort, "it.", "them.")
		}
		if onePort {
			return "Check its cable and its switch port."
		}
		return "Check what they share before any cable: " + either(f.Kind == v1alpha1.FindingNodeFault,
			"the node's drivers, kernel log and network settings.", "their switches, and whether their interfaces are brought up.")
	case cause.LinkRate:
		return "Check the cable and transceivers, and the speed set on the switch port."
	case cause.PCIe:
		return "Compare LnkSta with LnkCap in lspci -vv, for the adapter and the bridges above it, and reseat the card or its riser, or move it to a faster slot."
	case cause.LargePacketsDropped:
		return "Compare the MTU of " + either(onePort, "its interface with that of its switch port.", "the interfaces with that of the switch ports on the way.")
	case cause.PacketLoss:
		if onePort {
			return "Check its cable and transceivers, and the errors, discards and PFC settings of its switch port."
		}
		return "Check the PFC and ECN settings and the pool's traffic class, and the switches' discard counters."
	case cause.RailsNotJoined:
		return "Use rails Same if they are separate by design, and otherwise check the routes between them."
	}
	return ""
}

func adviceOnPlace(f diagnose.Finding) string {
	switch f.Kind {
	case v1alpha1.FindingPortSlow:
		return "Check for a rate limit on it or its switch port, then its firmware, its slot and its cable."
	case v1alpha1.FindingNodeFault:
		return "Check the node itself (" + either(f.Slow, "its load, power settings, IOMMU and ACS", "its kernel log, drivers and firewall") + ") before any cable."
	case v1alpha1.FindingPathFault:
		return "Trace the route between them, and check its switch links and filters."
	case v1alpha1.FindingPartition:
		return "Check the switches that they are on, and their uplinks."
	case v1alpha1.FindingRailFault:
		return "Check that rail's switches and their uplinks, and the settings that its ports share."
	case v1alpha1.FindingFabricFault, v1alpha1.FindingInconclusive:
		return adviceOnFabric(f)
	}
	switch {
	case f.Role != "":
		return "Check its cable, its MTU and any filter on its host or switch port."
	case f.Intermittent:
		return "Reseat or replace its cable and transceivers."
	}
	return "Check its cable, and the VLAN, partition and filters of its switch port."
}

func adviceOnFabric(f diagnose.Finding) string {
	switch {
	case f.Paths > 0:
		return "Look for a bad link or route between the switches."
	case !f.Slow:
		return "Check what they share: the switches and their PFC settings, the subnet manager and the pool's pkey=, addresses and firewalls."
	case f.Cause == cause.BelowExpectation:
		return "Check that the expectation suits this hardware and this size of message."
	case f.Fast > 0:
		return "Check the switches' uplinks and routing, and the slowest nodes; if the fabric is oversubscribed by design, " +
			"lower the share that passes with --min-link-percent, or expect.minLinkPercent in a manifest."
	}
	return "Check what they share: rate limits, congestion control, the switches' uplinks, and the nodes' IOMMU, ACS and power settings."
}
