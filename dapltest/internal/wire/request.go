package wire

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/args"
)

// A Request is the message with which our client asks our server for a test.
type Request struct {
	Command args.Command
	Seed    uint64 // of the data patterns
}

const seedSize = 8

// Encode returns the seed, then the command as text, without what concerns only the client.
func (r Request) Encode() []byte {
	c := r.Command.With(args.New(r.Command.Mode))
	c.Timeout = r.Command.Timeout
	return append(order.AppendUint64(nil, r.Seed), c.String()...)
}

// DecodeRequest reads a request, and checks its command.
func DecodeRequest(message []byte) (Request, error) {
	if len(message) <= seedSize {
		return Request{}, errors.New("the request holds no command")
	}
	c, err := args.Parse(append(strings.Fields(printable(message[seedSize:])), "-s", "here"))
	if err != nil {
		return Request{}, fmt.Errorf("the client's command: %w", err)
	}
	c.Server = ""
	return Request{c, order.Uint64(message)}, nil
}

// A Reply is the server's answer to a request.
type Reply struct {
	FirstPort uint32        // of the test's own connections
	Timeout   time.Duration // how long our server waits for a sign of progress
	Refusal   *Report
}

type replyHeader struct {
	FirstPort uint32
	Timeout   time.Duration
}

const replyHeaderSize = 12

// Encode returns the answer to our own client.
func (r Reply) Encode() []byte {
	message := make([]byte, replyHeaderSize)
	put(message, replyHeader{r.FirstPort, r.Timeout})
	if r.Refusal != nil {
		message = append(message, r.Refusal.Encode()...)
	}
	return message
}

// DecodeReply reads the answer of our own server.
func DecodeReply(message []byte) (Reply, error) {
	if len(message) < replyHeaderSize {
		return Reply{}, fmt.Errorf("the server's answer has only %d bytes", len(message))
	}
	header := get[replyHeader](message)
	reply := Reply{FirstPort: header.FirstPort, Timeout: header.Timeout}
	if rest := message[replyHeaderSize:]; len(rest) > 0 {
		reply.Refusal = new(DecodeReport(rest))
	}
	return reply, nil
}
