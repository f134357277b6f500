package stock

import (
	"errors"
	"regexp"
	"strings"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// ErrEarlyDisconnect is the [*Failure] of a client of mode P whose last send was flushed, with
// nothing else wrong. The server disconnects on getting that message, which can overtake its
// acknowledgement. The client then prints no figures, but may run again: a server that did not get
// the message reports that itself.
var ErrEarlyDisconnect error = &Failure{cause.StageDisconnect, cause.Internal, "its server disconnected before its last send had completed; use mode T, or kubedapl's dapltest"}

// ErrThreadStartRace is the [*Failure] of a client of mode T in which one thread missed the start.
// The threads poll one counter every 10 ms until it is zero, and those that finish reuse it and can
// leave it negative. The late thread then closes its connections, so the server reports a failure
// too.
var ErrThreadStartRace error = &Failure{cause.StageExchange, cause.Unsupported, "some of its threads finished before others had started; give it more iterations, or use kubedapl's dapltest"}

const raceTries = 4

// Retry runs a client until it ends with anything but race, a few times at most, and returns its last verdict.
func Retry(race error, client func() (Figures, error)) (Figures, error) {
	for try := 1; ; try++ {
		figures, err := client()
		if try == raceTries || !errors.Is(err, race) {
			return figures, err
		}
	}
}

var (
	lastSendFlushed = regexp.MustCompile(`Test Error: Client_Sync_Send-reaping DTO problem, status = FAILURE(\s+Length mismatch.*)?`)
	negativeCount   = regexp.MustCompile(`FAIL: -\d+ Server test connections did not report ready`)
)

// knownRace returns the race that a client's output shows, unless it shows some other failure too.
func knownRace(output string) error {
	switch {
	// Mode P ignores the status of its transfers, so a link that dies under it also shows as a flushed
	// last send. Only the provider's own error message tells the two apart.
	case strings.Contains(output, " ERR"):
		return nil
	case onlyFailure(lastSendFlushed, output):
		return ErrEarlyDisconnect
	case onlyFailure(negativeCount, output):
		return ErrThreadStartRace
	}
	return nil
}

func onlyFailure(pattern *regexp.Regexp, output string) bool {
	return pattern.MatchString(output) && findFailure(pattern.ReplaceAllString(output, "")) == nil
}
