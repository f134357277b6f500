// Package podrequest reads what a pod asks for in its annotations or its claim, and renders its dat.conf.
// The webhook refuses annotations that it cannot read, and the reconciler reads them again, since they can change.
package podrequest

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
)

// Amount is how many ports a pod asks for.
type Amount string

// The values of the rdma annotation that are not numbers.
const (
	All      Amount = "all"
	External Amount = "external"
)

// Count returns the number of ports, or 0 for All and External.
func (a Amount) Count() int {
	count, _ := strconv.Atoi(string(a))
	return count
}

// Provider is the DAT library that a pod's dat.conf names.
type Provider string

// The values of the provider annotation.
const (
	Auto Provider = "auto"
	Go   Provider = "go"
	CMA  Provider = "cma"
	SCM  Provider = "scm"
	UCM  Provider = "ucm"
)

// Request is a pod's annotations, checked. None of the strings that reach a dat.conf holds a space, quote or line break.
type Request struct {
	Amount     Amount
	Pool       string // empty if the pod names none; the webhook checks that it exists
	Provider   Provider
	Containers []string
	Interfaces []string
	Aliases    []string
	Path       string
	FromClaim  bool
}

const (
	maxItems = 64
	maxPath  = 1024
)

var (
	containerName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)
	interfaceName = regexp.MustCompile(`^\w[\w.-]{0,14}$`)
	aliasName     = regexp.MustCompile(`^\w[\w.:-]{0,254}$`)
	reservedName  = regexp.MustCompile(`^((dapl|rail)\d+|soft)$`)
	filePath      = regexp.MustCompile(`^(/[\w.+@-]{1,255})+$`)

	keys = []string{
		v1alpha1.AnnotationRDMA, v1alpha1.AnnotationPool, v1alpha1.AnnotationContainers, v1alpha1.AnnotationInterfaces,
		v1alpha1.AnnotationProvider, v1alpha1.AnnotationAliases, v1alpha1.AnnotationDatConfPath,
	}
)

// Parse checks the annotations, and reports every error together with the values that are allowed.
func Parse(annotations map[string]string) (Request, error) {
	p := &parser{annotations: annotations}
	p.request.Amount, p.request.Pool = p.amount(), strings.ToLower(p.value(v1alpha1.AnnotationPool))
	p.request.Containers = p.list(v1alpha1.AnnotationContainers, containerName, "a container name")
	p.request.Interfaces = p.list(v1alpha1.AnnotationInterfaces, interfaceName, "an interface name such as net1 (at most 15 letters, digits and _.-)")
	p.parseFile()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if strings.HasPrefix(key, v1alpha1.Group+"/") && !slices.Contains(keys, key) {
			p.refuse(key, "there is no such annotation; use one of: %s", strings.Join(keys, ", "))
		}
	}
	p.checkTogether(p.request)
	return p.request, errors.Join(p.faults...)
}

// parseFile reads what concerns only the dat.conf.
func (p *parser) parseFile() {
	p.request.Provider = choice(p, v1alpha1.AnnotationProvider, Auto, Auto, Go, CMA, SCM, UCM)
	p.request.Aliases = p.list(v1alpha1.AnnotationAliases, aliasName, "an adapter name such as ofa-v2-ib0 (at most 255 letters, digits and _.:-)")
	p.request.Path = p.path()
}

type parser struct {
	annotations map[string]string
	request     Request
	faults      []error
}

func (p *parser) refuse(key, format string, args ...any) {
	p.faults = append(p.faults, fmt.Errorf("%s: %s", p.request.source(key), fmt.Sprintf(format, args...)))
}

func (p *parser) value(key string) string {
	return strings.TrimSpace(p.annotations[key])
}

func (p *parser) amount() Amount {
	const values = "1, 2, 4, 8 (up to 64 in an exclusive pool), all, external"
	switch amount := Amount(strings.ToLower(p.value(v1alpha1.AnnotationRDMA))); {
	case amount == All || amount == External || (amount.Count() >= 1 && amount.Count() <= maxItems):
		return amount
	case amount == "":
		p.refuse(v1alpha1.AnnotationRDMA, "it is empty; use one of: %s", values)
	default:
		p.refuse(v1alpha1.AnnotationRDMA, "%.64q is not one of: %s", amount, values)
	}
	return ""
}

func choice[T ~string](p *parser, key string, fallback T, allowed ...T) T {
	value := p.value(key)
	if value == "" {
		return fallback
	}
	names := make([]string, len(allowed))
	for i, candidate := range allowed {
		if names[i] = string(candidate); strings.EqualFold(value, names[i]) {
			return candidate
		}
	}
	p.refuse(key, "%.64q is not one of: %s", value, strings.Join(names, ", "))
	return fallback
}

func (p *parser) list(key string, form *regexp.Regexp, what string) []string {
	var items []string
	for item := range strings.SplitSeq(p.value(key), ",") {
		if item = strings.TrimSpace(item); item == "" || slices.Contains(items, item) {
			continue
		}
		if !form.MatchString(item) {
			p.refuse(key, "%.64q is not %s; separate several with commas", item, what)
			return items
		}
		if len(items) == maxItems {
			p.refuse(key, "it lists more than the limit of %d names", maxItems)
			return items
		}
		items = append(items, item)
	}
	return items
}

func (p *parser) path() string {
	value := p.value(v1alpha1.AnnotationDatConfPath)
	if value == "" {
		return datconf.DefaultPath
	}
	if len(value) > maxPath || !filePath.MatchString(value) || path.Clean(value) != value {
		p.refuse(v1alpha1.AnnotationDatConfPath,
			"%.64q is not the plain, absolute path of a file (at most %d letters, digits and /_.+@-), such as /etc/rdma/dat.conf", value, maxPath)
	}
	return value
}

// checkTogether refuses values that are valid alone but not in combination.
func (p *parser) checkTogether(r Request) {
	if i := slices.IndexFunc(r.Aliases, reservedName.MatchString); i >= 0 {
		p.refuse(v1alpha1.AnnotationAliases, "%q is taken, as are all of daplN, railN and soft; choose another name", r.Aliases[i])
	}
	if r.Amount == External && r.Pool != "" {
		p.refuse(v1alpha1.AnnotationPool, "an external device is in no pool; remove it, or set %s to a number or all", v1alpha1.AnnotationRDMA)
	}
	if r.Amount == External && len(r.Interfaces) == 0 {
		p.refuse(v1alpha1.AnnotationRDMA, "external needs %s to name the device's interface, such as net1", v1alpha1.AnnotationInterfaces)
	}
	if len(r.Interfaces) > 0 && (r.Provider == SCM || r.Provider == UCM) {
		p.refuse(v1alpha1.AnnotationProvider, "%s cannot open the interfaces in %s; use one of: auto, go, cma", r.Provider, v1alpha1.AnnotationInterfaces)
	}
}

// CheckTransport refuses a provider that cannot connect over transport.
func (r Request) CheckTransport(transport v1alpha1.Transport) error {
	working := map[v1alpha1.Transport][]string{
		v1alpha1.TransportIB:    {"auto", "go", "cma", "scm", "ucm"},
		v1alpha1.TransportRoCE:  {"auto", "go", "cma", "scm"}, // ucm addresses peers by LID
		v1alpha1.TransportIWARP: {"auto", "go", "cma"},        // iWARP connects only through rdma_cm
		v1alpha1.TransportSoft:  {"auto", "go"},
	}[transport]
	if slices.Contains(working, string(r.Provider)) {
		return nil
	}
	return fmt.Errorf("%s: %s does not work over %s; use one of: %s",
		r.source(v1alpha1.AnnotationProvider), r.Provider, transport, strings.Join(working, ", "))
}
