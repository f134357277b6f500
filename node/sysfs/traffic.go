package sysfs

// Bytes counts what a port has sent and received.
type Bytes struct{ Sent, Received uint64 }

// Traffic is one reading of a port's byte counters. It has nil for those that cannot be read.
// They must not be added, since some netdevs count RDMA traffic and others do not.
type Traffic struct {
	// Standard is InfiniBand's own counters, which the adapter is asked for at each reading.
	Standard *Bytes
	// Driver and Netdev may be a second behind, as some adapters write them to memory only that often.
	Driver, Netdev *Bytes
}

// driverBytes names the byte counters in hw_counters/ of the drivers that lack the standard ones.
var driverBytes = []struct{ sent, received string }{
	{"tx_bytes", "rx_bytes"},                       // bnxt_re
	{"ip4OutOctets", "ip4InOctets"},                // irdma
	{"ip6OutOctets", "ip6InOctets"},                // irdma
	{"tx_bytes_cnt", "rx_bytes_cnt"},               // erdma
	{"hw_tx_bytes_cnt", "hw_rx_bytes_cnt"},         // erdma on Alibaba Cloud
	{"tx_rdma_ucast_bytes", "rx_rdma_ucast_bytes"}, // ionic
}

// Traffic reads the port's byte counters.
func (p Port) Traffic() Traffic {
	traffic := Traffic{Netdev: p.statistics().bytes("tx_bytes", "rx_bytes")}
	sent, sentOK := p.Counter("port_xmit_data")
	received, receivedOK := p.Counter("port_rcv_data")
	if sentOK && receivedOK {
		const unit = 4
		traffic.Standard = &Bytes{sent * unit, received * unit}
	}
	for _, names := range driverBytes {
		switch counted := p.Sub("hw_counters").bytes(names.sent, names.received); {
		case traffic.Driver == nil:
			traffic.Driver = counted
		case counted != nil:
			traffic.Driver.Sent += counted.Sent
			traffic.Driver.Received += counted.Received
		}
	}
	return traffic
}

func (d Dir) bytes(sentName, receivedName string) *Bytes {
	if sent, ok := d.count(sentName); ok {
		if received, ok := d.count(receivedName); ok {
			return &Bytes{sent, received}
		}
	}
	return nil
}

// Since returns the largest increase that any counter shows in each direction. One that was reset shows none.
func (t Traffic) Since(earlier Traffic) Bytes {
	var most Bytes
	for _, readings := range [][2]*Bytes{{earlier.Standard, t.Standard}, {earlier.Driver, t.Driver}, {earlier.Netdev, t.Netdev}} {
		then, now := readings[0], readings[1]
		if then != nil && now != nil && now.Sent >= then.Sent && now.Received >= then.Received {
			most = Bytes{max(most.Sent, now.Sent-then.Sent), max(most.Received, now.Received-then.Received)}
		}
	}
	return most
}
