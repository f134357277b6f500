package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

// maxManifest is the most that the API server takes.
const maxManifest = 3 << 20

// specFlags are the flags that set fields of a test. Those that are not given leave the field as it is.
type specFlags struct {
	*pflag.FlagSet

	spec                                        v1alpha1.DaplTestSpec
	peers, selector, peerSelector, minBandwidth string
	duration, ttl, maxLatency                   time.Duration
	minLinkPercent                              int32
}

func newSpecFlags(command *cobra.Command) *specFlags {
	f := &specFlags{FlagSet: command.Flags()}
	f.StringVar(&f.spec.Pool, "pool", "", "the pool to test (default: the one that a pod gets)")
	f.StringVar(&f.spec.Suite, "suite", "", "one of "+strings.Join(args.SuiteNames(), ", ")+" (default quick)")
	f.StringVar(&f.peers, "peers", strconv.Itoa(plan.DefaultPeers), "partners for each port, or all")
	f.StringVarP(&f.selector, "selector", "l", "", "test only the nodes with these labels")
	// Not a StringSlice, which would turn --node "$UNSET" into a test of every node.
	f.StringArrayVar(&f.spec.NodeNames, "node", nil, "test this node, cordoned or not, against healthy partners; repeat it for more")
	f.StringVar(&f.peerSelector, "peer-selector", "", "take partners from the nodes with these labels (default: the nodes under test, or any for --node)")
	f.StringVar((*string)(&f.spec.Rails), "rails", "", "Same (the default) or Cross")
	f.StringVar(&f.spec.TopologyKey, "topology-key", "", "pair across the values of this node label, and name a group that is cut off")
	f.DurationVar(&f.duration, "duration", 0, "repeat the plan for this long")
	f.StringVar((*string)(&f.spec.OnFault), "on-fault", "", "Report (the default), or Quarantine to keep a port with a confirmed fault from new pods")
	f.DurationVar(&f.ttl, "ttl", 0, "delete the test this long after it ends (default: never)")
	f.Int32Var(&f.minLinkPercent, "min-link-percent", 0, "the least bandwidth, as a share of the link, in tests that are sized to fill it")
	f.StringVar(&f.minBandwidth, "min-bandwidth", "", "the same in bits a second, as in 360G")
	f.DurationVar(&f.maxLatency, "max-latency", 0, "the greatest median latency, as in 5us, in tests of small messages")
	command.MarkFlagsMutuallyExclusive("node", "selector")
	return f
}

func (f *specFlags) apply(spec *v1alpha1.DaplTestSpec) (err error) {
	f.Visit(func(flag *pflag.Flag) {
		if setErr := f.set(flag.Name, spec); setErr != nil {
			err = errors.Join(err, fmt.Errorf("--%s: %w", flag.Name, setErr))
		}
	})
	if err != nil {
		return err
	}
	return f.expect(spec)
}

func (f *specFlags) set(flag string, spec *v1alpha1.DaplTestSpec) (err error) {
	// minTTL leaves time to read the results.
	const minTTL, maxTTL = time.Minute, 10 * 365 * 24 * time.Hour
	switch flag {
	case "pool":
		spec.Pool = f.spec.Pool
	case "suite":
		spec.Suite, spec.Tests = f.spec.Suite, nil
	case "peers":
		spec.Peers = new(intstr.Parse(f.peers))
	case "selector":
		if spec.NodeNames, spec.NodeSelector = nil, nil; f.selector != "" {
			spec.NodeSelector, err = parseSelector(f.selector)
		}
	case "node":
		spec.NodeNames, spec.NodeSelector = slices.Compact(slices.Sorted(slices.Values(f.spec.NodeNames))), nil
	case "peer-selector": // where an empty selector means every node
		spec.PeerSelector, err = parseSelector(f.peerSelector)
	case "rails":
		spec.Rails = f.spec.Rails
	case "topology-key":
		spec.TopologyKey = f.spec.TopologyKey
	case "duration":
		if spec.Duration = nil; f.duration != 0 {
			spec.Duration = &metav1.Duration{Duration: f.duration}
		}
	case "on-fault":
		spec.OnFault = f.spec.OnFault
	case "ttl":
		if f.ttl < minTTL || f.ttl > maxTTL {
			return errors.New("give from a minute to ten years, or leave it out")
		}
		spec.TTLSecondsAfterFinished = new(int32(f.ttl / time.Second))
	}
	return err
}

// expect gives each expectation to the tests whose figures can meet it.
func (f *specFlags) expect(spec *v1alpha1.DaplTestSpec) error {
	var bandwidth resource.Quantity
	var err error
	if f.Changed("min-bandwidth") {
		if bandwidth, err = resource.ParseQuantity(f.minBandwidth); err != nil {
			return fmt.Errorf("--min-bandwidth: %.40q is not a number of bits a second, such as 360G", f.minBandwidth)
		}
	}
	for _, e := range []struct {
		flag    string
		traffic v1alpha1.Traffic
		set     func(*v1alpha1.Expect)
	}{
		{"min-link-percent", v1alpha1.TrafficLineRate, func(e *v1alpha1.Expect) { e.MinLinkPercent = f.minLinkPercent }},
		{"min-bandwidth", v1alpha1.TrafficLineRate, func(e *v1alpha1.Expect) { e.MinBitsPerSecond = &bandwidth }},
		{"max-latency", v1alpha1.TrafficSmall, func(e *v1alpha1.Expect) { e.MaxLatency = &metav1.Duration{Duration: f.maxLatency} }},
	} {
		if !f.Changed(e.flag) {
			continue
		}
		if spec.Tests, err = plan.TestsOf(spec); err != nil {
			return err
		}
		spec.Suite = ""
		found := false
		for i, test := range spec.Tests {
			if load, err := plan.LoadOf(test); err == nil && load.Traffic == e.traffic {
				e.set(&spec.Tests[i].Expect)
				found = true
			}
		}
		if !found {
			return fmt.Errorf("--%s: none of these tests measures that; use the suite quick", e.flag)
		}
	}
	return nil
}

// parseSelector reads what kubectl's -l does. metav1.ParseToLabelSelector refuses !=, and keeps only the last of a=1,a=2.
func parseSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	selector := &metav1.LabelSelector{}
	for _, r := range requirements {
		operator, known := map[selection.Operator]metav1.LabelSelectorOperator{
			selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
			selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
			selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
		}[r.Operator()]
		if !known {
			return nil, fmt.Errorf("%s compares numbers, which a test's selector cannot; list the values with in (...)", r.String())
		}
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.Values().List()})
	}
	return selector, nil
}

// readManifest reads a file that holds one DaplTest.
func readManifest(from io.Reader) (*v1alpha1.DaplTest, error) {
	text, err := io.ReadAll(io.LimitReader(from, maxManifest+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxManifest {
		return nil, errors.New("it is above the limit of 3 MiB")
	}
	var documents []yamlv3.Node
	for decoder := yamlv3.NewDecoder(bytes.NewReader(text)); ; {
		var document yamlv3.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if document.Content[0].Kind != yamlv3.ScalarNode { // as an empty one is
			documents = append(documents, document)
		}
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("it holds %d objects; give one DaplTest", len(documents))
	}
	if text, err = yamlv3.Marshal(documents[0].Content[0]); err != nil {
		return nil, err
	}
	var test v1alpha1.DaplTest
	if err := yaml.Unmarshal(text, &test.TypeMeta); err != nil || test.GroupVersionKind() != v1alpha1.GroupVersion.WithKind("DaplTest") {
		return nil, fmt.Errorf("it is not a DaplTest of %s", v1alpha1.GroupVersion)
	}
	if err := yaml.UnmarshalStrict(text, &test); err != nil {
		return nil, err
	}
	// What kubectl get adds belongs to the test that it printed.
	meta := metav1.ObjectMeta{Name: test.Name, GenerateName: cmp.Or(test.GenerateName, "run-"), Namespace: test.Namespace, Labels: test.Labels, Annotations: test.Annotations}
	delete(meta.Annotations, v1alpha1.AnnotationCancel)
	return &v1alpha1.DaplTest{ObjectMeta: meta, Spec: test.Spec}, nil
}
