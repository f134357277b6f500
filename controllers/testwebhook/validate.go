package testwebhook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/perftest"
)

// maxTests is the schema's limit too. It keeps the results of a pair in one report.
const maxTests = 32

func validate(spec *v1alpha1.DaplTestSpec, path *field.Path) field.ErrorList {
	var strict metavalidation.LabelSelectorValidationOptions
	problems := slices.Concat(
		metavalidation.ValidateLabelSelector(spec.NodeSelector, strict, path.Child("nodeSelector")),
		metavalidation.ValidateLabelSelector(spec.PeerSelector, strict, path.Child("peerSelector")),
	)
	if spec.TopologyKey != "" {
		problems = append(problems, metavalidation.ValidateLabelName(spec.TopologyKey, path.Child("topologyKey"))...)
	}
	for i, test := range spec.Tests {
		problems = append(problems, validateTest(spec, test, path.Child("tests").Index(i))...)
	}
	if count := len(plan.WithHostMemory(spec.Tests)); count > maxTests {
		problems = append(problems, field.Forbidden(path.Child("tests"),
			fmt.Sprintf("each test from GPU memory also runs from host memory, which makes %d; the limit is %d", count, maxTests)))
	}
	runner := path.Child("runner")
	return slices.Concat(problems,
		metavalidation.ValidateLabels(spec.Runner.Labels, runner.Child("labels")),
		apivalidation.ValidateAnnotations(spec.Runner.Annotations, runner.Child("annotations")),
		reserved(spec.Runner.Labels, runner.Child("labels")),
		reserved(spec.Runner.Annotations, runner.Child("annotations")),
		reserved(spec.Runner.Resources.Limits, runner.Child("resources", "limits")),
		reserved(spec.Runner.Resources.Requests, runner.Child("resources", "requests")),
	)
}

func validateTest(spec *v1alpha1.DaplTestSpec, test v1alpha1.Test, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	switch load, err := plan.LoadOf(test); {
	case err != nil:
		problems = append(problems, field.Invalid(path.Child("args"), test.Args, err.Error()+toolHint(test)))
	case test.Timeout != nil && test.Timeout.Duration <= load.Time:
		problems = append(problems, field.Invalid(path.Child("timeout"), test.Timeout.Duration.String(),
			fmt.Sprintf("must be longer than the %s of the test's warm-up and duration", load.Time)))
	case load.Memory == v1alpha1.MemoryGPU && spec.Runner.Image == "":
		problems = append(problems, field.Invalid(path.Child("args"), test.Args,
			"the default image's perftest has no CUDA; name one that has in runner.image, and ask for GPUs in runner.resources"))
	}
	if test.Tool == v1alpha1.ToolPerftest && spec.Pool == v1alpha1.PoolSoft {
		problems = append(problems, field.Forbidden(path.Child("tool"), "perftest needs an RDMA device, and pool soft has none; name a hardware pool"))
	}
	if command, err := args.ParseTest(test.Args); err == nil && spec.Provider.Stock() && !command.StockCanRun() {
		problems = append(problems, field.Invalid(path.Child("args"), test.Args,
			"stock dapltest has no --duration, --warmup or --endpoints; use -i, or provider go"))
	}
	if rate := test.Expect.MinBitsPerSecond; rate != nil && rate.Sign() <= 0 {
		problems = append(problems, field.Invalid(path.Child("expect", "minBitsPerSecond"), rate.String(), "must be a positive rate such as 500M or 90G"))
	}
	if test.Expect.MinLinkPercent != 0 && spec.Pool == v1alpha1.PoolSoft {
		problems = append(problems, field.Forbidden(path.Child("expect", "minLinkPercent"), "pool soft has no link rate; use minBitsPerSecond"))
	}
	return problems
}

func toolHint(test v1alpha1.Test) string {
	if test.Tool != v1alpha1.ToolPerftest && strings.HasPrefix(strings.TrimSpace(test.Args), "ib_") {
		return "; for a program of perftest, add tool: perftest"
	}
	return ""
}

// reserved refuses the keys in kubedapl's own domain.
func reserved[K ~string, V string | resource.Quantity](entries map[K]V, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if strings.HasPrefix(string(key), v1alpha1.Group+"/") {
			problems = append(problems, field.Forbidden(path.Key(string(key)), "the operator gives runners their ports and labels; remove it"))
		}
	}
	return problems
}

func warnings(spec *v1alpha1.DaplTestSpec) (found []string) {
	onEthernet := []string{v1alpha1.PoolRoCE, v1alpha1.PoolIWARP, v1alpha1.AuxPool(v1alpha1.TransportRoCE), v1alpha1.AuxPool(v1alpha1.TransportIWARP)}
	needsAddress := slices.Contains(onEthernet, spec.Pool) || spec.Provider == v1alpha1.ProviderCMA
	if needsAddress && spec.Network == v1alpha1.NetworkPod && len(spec.Runner.Interfaces) == 0 {
		found = append(found, "these ports have no address on the pod network; use network Host or set runner.interfaces")
	}
	usesPerftest := false
	for _, test := range spec.Tests {
		command, err := perftest.Parse(test.Args)
		if usesPerftest = usesPerftest || err == nil; command.GPU != nil && *command.GPU != perftest.NearestGPU {
			found = append(found, fmt.Sprintf("in test %s all of a node's ports share GPU %d; a bare --use_cuda gives each the one beside it", test.Name, *command.GPU))
		}
	}
	if usesPerftest && !spec.OnlyPerftest() && spec.Runner.Image != "" {
		found = append(found, "runner.image must be built on kubedapl's, since not every test has tool perftest")
	}
	return found
}
