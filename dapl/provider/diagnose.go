package provider

import (
	"errors"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
	"github.com/kubedapl/kubedapl/dapl/internal/verbs"
)

// Severity says how much a [Finding] matters.
type Severity string

// Severities.
const (
	OK      Severity = "ok"
	Warning Severity = "warning" // the entry works, within a limit that programs often meet
	Fault   Severity = "fault"   // the entry does not work
)

// A Finding is one fact about an entry, in plain words.
type Finding struct {
	// Topic is "entry", "device node", "driver", "port", "address", "locked memory" or "open".
	Topic    string   `json:"topic"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Remedy is empty if all is well, or if Message holds it.
	Remedy string `json:"remedy,omitempty"`
}

// ampleMemlock is the limit below which ordinary jobs run out.
const ampleMemlock = 1 << 30

// Diagnose opens the entry, makes an endpoint and registers memory on it, and
// closes it again. It reports what it found, or what stopped it.
func Diagnose(entry datconf.Entry) []Finding {
	params, err := paramsOf(entry)
	if err != nil {
		return []Finding{{Topic: "entry", Severity: Fault, Message: err.Error()}}
	}
	device, err := openDevice(params)
	if err != nil {
		return []Finding{faultOf(err)}
	}
	findings := describe(device, params)
	if err := exercise(dapl.NewIA(entry.Name, device)); err != nil {
		return append(findings, faultOf(err))
	}
	if !params.Soft {
		findings = append(findings, memlockFinding(verbs.Memlock()))
	}
	return findings
}

func describe(device transport.Device, params datconf.Params) []Finding {
	if params.Soft {
		return []Finding{{Topic: "address", Severity: OK, Message: fmt.Sprintf("%v, iWARP over TCP with no adapter", device.Info().Addr)}}
	}
	var findings []Finding
	for _, f := range verbs.Describe(device) {
		findings = append(findings, Finding{Topic: f.Topic, Severity: OK, Message: f.Message})
	}
	if warning := device.Info().Warning; warning != "" {
		findings = append(findings, Finding{Topic: "entry", Severity: Warning, Message: warning})
	}
	return findings
}

// exercise makes what every program makes, and closes ia.
func exercise(ia *dapl.IA) (err error) {
	defer func() { err = errors.Join(err, ia.Close()) }()
	pz, err := ia.NewPZ()
	if err != nil {
		return err
	}
	if _, err := pz.Alloc(1, dapl.FullAccess); err != nil {
		return err
	}
	evd, err := ia.NewEVD(32, dapl.CompletionEvents)
	if err != nil {
		return err
	}
	_, err = ia.NewEP(dapl.EPConfig{PZ: pz, RequestEVD: evd, RecvEVD: evd})
	return err
}

func faultOf(err error) Finding {
	if f, ok := errors.AsType[*verbs.Finding](err); ok {
		return Finding{Topic: f.Topic, Severity: Fault, Message: f.Message, Remedy: f.Remedy}
	}
	topic := "open"
	if errors.Is(err, dapl.ErrNoAddress) {
		topic = "address"
	}
	return Finding{Topic: topic, Severity: Fault, Message: err.Error()}
}

func memlockFinding(limit uint64, limited bool) Finding {
	f := Finding{Topic: "locked memory", Severity: OK, Message: "no limit applies"}
	if limited {
		f.Message = fmt.Sprintf("this process can register %d KiB in all", limit>>10)
		if limit < ampleMemlock {
			f.Severity, f.Remedy = Warning, verbs.MemlockRemedy
		}
	}
	return f
}
