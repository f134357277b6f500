BIN ?= bin
VERSION = $(shell awk '/^appVersion:/ {gsub(/"/, ""); print $$2}' charts/kubedapl/Chart.yaml)
IMAGE ?= kubedapl:$(VERSION)
# docker, podman or buildah
BUILDER ?= $(if $(shell docker info >/dev/null 2>&1 && echo up),docker,buildah)
# For example: IMAGE_FLAGS="--build-arg BASE_IMAGE=... --build-arg GO_IMAGE=..."
IMAGE_FLAGS ?=
PUSH_FLAGS ?=
# What dist builds kubectl-dapl for, and where the krew manifest says that those archives are.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST_URL ?= https://github.com/kubedapl/kubedapl/releases/download/v$(VERSION)

PROGRAMS := $(filter-out ./cmd/libdaplgo ./cmd/internal,$(wildcard ./cmd/*))
TEST_TAGS := rdma,lab,soak
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=LAB_KVM,LAB_KUBERNETES_BIN,LAB_OLDEST,LAB_IPV6,LAB_ALPHA env "PATH=$$PATH")
LAB := $(AS_ROOT) bin/lab
with-versions = assets=$$(bin/lab bin $(1)) && KUBEBUILDER_ASSETS=$$assets PATH=$$assets:$$PATH
WITH_KUBERNETES := $(call with-versions,)
# These packages share no memory between goroutines, so the race detector would only slow their simulations.
SEQUENTIAL := ./fabric/... ./report
# These mostly wait, for API servers and timeouts. They start first, and four packages run at once.
SLOWEST := ./e2e/sim ./controllers/testrun ./e2e/model ./deviceplugin
# The packages that install the chart or its CRDs, and so depend on the API server's version.
INSTALL_TESTS := go test -race -vet=off ./api/... ./charts ./cmd/dapl-operator
RELEASE_TEST := go test -race -vet=off -run='^TestRelease$$' ./charts

.NOTPARALLEL: # only one lab runs at a time
.PHONY: help deps build image push dist test-dist generate lint test test-fast test-lab test-soak fuzz
.PHONY: bench bench-model bench-soft bench-verbs bench-null bench-scale demo lab-up lab-down bin/lab clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' Makefile

deps: ## Install the Debian packages for building, testing and the lab
	@hack/install-packages.sh build test lab

build: ## Build the programs and libdaplgo.so.2 into bin/
	@hack/install-packages.sh build
	go build -ldflags='-s -w' -o '$(BIN)/' $(PROGRAMS)
	CGO_ENABLED=0 go build -ldflags='-s -w' -o '$(BIN)/dapltest-static' ./cmd/dapltest
	go build -ldflags='-s -w -extldflags=-Wl,-soname,libdaplgo.so.2' -buildmode=c-shared -o '$(BIN)/libdaplgo.so.2' ./cmd/libdaplgo
	@rm -f '$(BIN)'/libdaplgo*.h

image: ## Build the container image, named by IMAGE
	$(BUILDER) build --tag '$(IMAGE)' $(IMAGE_FLAGS) .

push: ## Push the image, as in: make image push IMAGE=registry.example.com/kubedapl:0.2.0
	$(if $(findstring /,$(IMAGE)),,$(error IMAGE=$(IMAGE) names no registry; give one, as in IMAGE=registry.example.com/$(IMAGE)))
	$(BUILDER) push $(PUSH_FLAGS) '$(IMAGE)'

dist: build image bin/lab ## Put the chart, image, programs, krew manifest and checksums of a release in dist/
	$(WITH_KUBERNETES) VERSION='$(VERSION)' IMAGE='$(IMAGE)' BUILDER='$(BUILDER)' BIN='$(BIN)' \
		PLATFORMS='$(PLATFORMS)' DIST_URL='$(DIST_URL)' hack/dist.sh

test-dist: bin/lab ## Use dist/, go install and package dapl from outside the checkout
	$(WITH_KUBERNETES) VERSION='$(VERSION)' hack/dist-check.sh

generate: ## Regenerate the CRDs, deep-copy functions and reference pages
	hack/generate.sh

lint: ## Run golangci-lint and go vet, on tests and tagged files too, and actionlint
	@hack/install-packages.sh build
	hack/golangci-lint.sh run --build-tags=$(TEST_TAGS) ./...
	go vet -tags=$(TEST_TAGS) ./...
	hack/actionlint.sh

test: test-fast test-lab ## Run the tests, with and without guests

test-fast: bin/lab ## Run the tests that need no guests
	@hack/install-packages.sh build test
	hack/check-without-cgo.sh
	go test -vet=off $(SEQUENTIAL)
	$(WITH_KUBERNETES) go test -race -vet=off -timeout=20m -p=4 $(SLOWEST) $$(go list ./... | grep -vxF "$$(go list $(SEQUENTIAL))")
	$(call with-versions,-kubernetes=oldest -helm=oldest) $(INSTALL_TESTS)
	$(call with-versions,-kubernetes=oldest) $(RELEASE_TEST)
	$(call with-versions,-helm=3.19.0) $(RELEASE_TEST)

test-lab: deps bin/lab ## Run the tests that need guests
	$(LAB) test ./...
	$(LAB) e2e ./e2e/interop
	$(LAB) e2e ./e2e/cluster

test-soak: deps bin/lab ## Run the long tests, and at full length those that make test cuts short
	go test -vet=off -v -timeout=1h -run=Accuracy ./fabric/simulate -fabrics=1000 -seed=100000
	go test -vet=off -v -timeout=1h ./fabric/meshsim -seeds=40 -seed=3000 -days=7
	$(WITH_KUBERNETES) go test -vet=off -v -timeout=1h -run=ManyRuns ./controllers/schedule -runs=200
	$(WITH_KUBERNETES) go test -vet=off -v -timeout=1h -run=Faults ./e2e/sim -kills=100
	$(foreach version,1.31.4 1.32.3 1.33.4,$(call with-versions,-kubernetes=$(version)) $(INSTALL_TESTS) &&) true
	$(WITH_KUBERNETES) go test -vet=off -v -timeout=1h -tags=soak -run=Kueue ./e2e/sim
	$(LAB) e2e -soak ./e2e/cluster
	LAB_OLDEST=1 $(LAB) e2e -soak -run='^Test(Examples|DapltestBetweenAnnotatedPods|KubectlPlugin)$$' ./e2e/cluster
	LAB_ALPHA=1 $(LAB) e2e -soak -run='^TestClaims' ./e2e/cluster
	LAB_IPV6=1 $(LAB) e2e -soak -run='^Test(Examples|IPFamily)$$' ./e2e/cluster

FUZZ_TIME ?= 10m
FUZZ = go test -vet=off -run='^$$' -fuzztime=$(FUZZ_TIME) -fuzzminimizetime=10x
fuzz: ## Fuzz each parser and codec for FUZZ_TIME
	@hack/install-packages.sh build
	$(FUZZ) -fuzz=FuzzParse ./dapl/datconf
	$(FUZZ) -fuzz=FuzzCodecs ./dapl/internal/iwarp/wire
	$(FUZZ) -fuzz=FuzzReceive ./dapl/internal/iwarp
	$(FUZZ) -fuzz=FuzzMessage ./dapl/internal/verbs

# For example: BENCH_FLAGS="-rows read -runs 9"
BENCH_FLAGS ?=
SCALE_FLAGS := -vet=off -v -run='^$$' -benchtime=1x -timeout=1h

bench: bench-model bench-soft bench-verbs bench-scale ## Run every benchmark; see docs/performance.md

bench-model: ## Compare with stock uDAPL and perftest on the model adapter
	@hack/install-packages.sh bench
	$(MAKE) --no-print-directory build PROGRAMS='./cmd/dapltest ./bench/model' BIN=bin/bench
	bin/bench/model -bin bin/bench $(BENCH_FLAGS)

bench-soft: ## Compare soft iWARP with TCP, UCX and libfabric
	@hack/install-packages.sh bench
	$(MAKE) --no-print-directory build PROGRAMS='./cmd/dapltest ./bench/soft' BIN=bin/bench
	bin/bench/soft -dapltest bin/bench/dapltest $(BENCH_FLAGS)

bench-verbs: bench-null ## Compare with stock uDAPL and perftest in the lab
	@hack/install-packages.sh lab
	$(MAKE) --no-print-directory build PROGRAMS='./cmd/dapltest ./bench/verbs' BIN=bin/bench
	$(AS_ROOT) bin/bench/verbs -bin bin/bench $(BENCH_FLAGS)

bench-null: ## Measure the provider with no device under it
	@hack/install-packages.sh build
	go run ./bench/null $(BENCH_FLAGS)

bench-scale: deps bin/lab ## Measure the operator, the device plugin and the start of a pod
	$(WITH_KUBERNETES) go test $(SCALE_FLAGS) -bench=ControlPlane ./bench/scale $(BENCH_FLAGS)
	$(AS_ROOT) go test $(SCALE_FLAGS) -tags=lab -bench=PodStart ./bench/scale $(BENCH_FLAGS)

demo: deps bin/lab ## Start the lab, install the chart, test its fabric, and remove it
	go build -o bin/ ./cmd/kubectl-dapl
	$(LAB) with hack/demo.sh

lab-up: deps bin/lab ## Start the lab's cluster and leave it running
	$(LAB) up

lab-down: bin/lab ## Remove the lab
	$(LAB) down

bin/lab:
	go build -o $@ ./e2e/cmd/lab

clean: ## Remove bin/ and dist/
	rm -rf bin dist
