// Package runnerapi is the protocol between the operator and its runner pods: lines of JSON over TLS.
//
// The operator opens one connection to a runner for each round. The runner sends a [Hello], and from then
// on answers each [Request] with a [Response]. The first request names the round. The others make up its
// steps, in each of which all of the node's ports run one test together: Prepare, Start and Finish.
package runnerapi

import (
	"net/netip"
	"time"
)

// Version must rise with any change that the other end would misread. The ends must have the same.
const Version = 2

// Hello is a runner's first message. Its fields are the same in every version.
type Hello struct {
	Version int `json:"version"`
	// Release is that of the runner's program, for messages.
	Release string `json:"release"`
	// Token is the pod's service account token for [TokenAudience]. It proves which pod is speaking.
	Token string `json:"token"`
}

// TokenAudience keeps a runner's token from being accepted anywhere else, the API server included.
const TokenAudience = "kubedapl.io/runner"

// Request has one field set. Start and Finish have one element for each job of the last Prepare.
type Request struct {
	Begin *Round `json:"begin,omitempty"`
	// Prepare has the runner look at the jobs' ports, and start the servers among them.
	Prepare []Job `json:"prepare,omitempty"`
	// Start runs the clients. It gives both ends of a run its server's address, or none if it is not to run.
	Start []netip.AddrPort `json:"start,omitempty"`
	// Finish says how long to wait for each server to end. Then it stops all jobs.
	Finish []time.Duration `json:"finish,omitempty"`
}

// Response is a runner's answer to a Request, or a heartbeat before that.
type Response struct {
	Heartbeat bool `json:"heartbeat,omitempty"`
	// Refusal says why the request was not carried out. The runner then closes the connection.
	Refusal string `json:"refusal,omitempty"`
	// Replies has one element for each job.
	Replies []Reply `json:"replies,omitempty"`
}

// Round says what a connection is for. A runner works for one connection at a time, and refuses an
// earlier attempt than the latest, so an operator that has lost its lease cannot disturb the next.
type Round struct {
	Number int32 `json:"number"`
	// Attempt grows with each round begun, including a round that is begun again.
	Attempt int32 `json:"attempt"`
}

// The times that both ends count on.
const (
	// HeartbeatInterval is how often a runner that is working on a request says so.
	HeartbeatInterval = 5 * time.Second
	// HandshakeTimeout bounds the TLS handshake and the Hello.
	HandshakeTimeout = 15 * time.Second
	// PrepareTimeout is how long a job may take to get ready.
	PrepareTimeout = time.Minute
	// Grace is how long a job may take to end: a client after its timeout, and a server after its client.
	Grace = 30 * time.Second
)
