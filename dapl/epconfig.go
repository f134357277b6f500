package dapl

import (
	"cmp"
	"errors"
)

// An EPConfig describes an endpoint. Only PZ is required; a size left at zero
// gets DAT's default.
type EPConfig struct {
	PZ *PZ
	// RequestEVD and RecvEVD get completions, and may be the same EVD. Without
	// one, the EP cannot post that kind of work.
	RequestEVD, RecvEVD *EVD
	// ConnEVD gets connection events. Programs that use [EP.Connect],
	// [CR.Accept] and [EP.Done] need none.
	ConnEVD *EVD
	// SRQ supplies the EP's receives, in place of [EP.PostRecv].
	SRQ *SRQ

	MaxRequests, MaxRecvs         int // outstanding at once; default 16
	RequestSegments, RecvSegments int // in one request or receive; default 4
	// ReadsOut limits the RDMA reads in flight to the peer, and ReadsIn those
	// from it; further ones are queued. The default is 4.
	ReadsIn, ReadsOut int

	// Tag is the program's own, to find its state for an event without a map.
	Tag uint64
}

// complete fills in the defaults and checks the result.
func (c *EPConfig) complete(op operation) error {
	if c.PZ == nil {
		return op.fail(InvalidHandle, errors.New("the configuration has no PZ"))
	}
	attrs := &op.ia.attrs
	for _, size := range []struct {
		name               string
		value              *int
		byDefault, maximum int
	}{
		{"MaxRequests", &c.MaxRequests, 16, attrs.MaxRequests},
		{"MaxRecvs", &c.MaxRecvs, 16, attrs.MaxRecvs},
		{"RequestSegments", &c.RequestSegments, 4, attrs.MaxSegments},
		{"RecvSegments", &c.RecvSegments, 4, attrs.MaxSegments},
		{"ReadsIn", &c.ReadsIn, 4, attrs.MaxReadsIn},
		{"ReadsOut", &c.ReadsOut, 4, attrs.MaxReadsOut},
	} {
		*size.value = cmp.Or(*size.value, min(size.byDefault, size.maximum))
		if err := op.inRange(size.name, *size.value, min(1, size.maximum), size.maximum); err != nil {
			return err
		}
	}
	for _, role := range []struct {
		name     string
		evd      *EVD
		stream   Streams
		required bool
	}{
		{"RequestEVD", c.RequestEVD, CompletionEvents, false},
		{"RecvEVD", c.RecvEVD, CompletionEvents, c.SRQ != nil},
		{"ConnEVD", c.ConnEVD, ConnectionEvents, false},
	} {
		if role.evd == nil && !role.required {
			continue
		}
		if err := role.evd.checkStream(op, role.name, role.stream); err != nil {
			return err
		}
	}
	return nil
}

// handles lists the objects that an EP of this configuration uses.
func (c *EPConfig) handles() []*handle {
	handles := []*handle{&c.PZ.handle}
	for _, evd := range []*EVD{c.RequestEVD, c.RecvEVD, c.ConnEVD} {
		if evd != nil {
			handles = append(handles, &evd.handle)
		}
	}
	if c.SRQ != nil {
		handles = append(handles, &c.SRQ.handle)
	}
	return handles
}

// sameQueues reports whether one queue pair can serve both configurations.
func (c *EPConfig) sameQueues(other EPConfig) bool {
	other.ConnEVD, other.Tag = c.ConnEVD, c.Tag
	return *c == other
}
