version: "2"

run:
  build-tags: [lab, rdma, soak]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - fatcontext
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layout of docs/architecture.md: each folder may import itself, the folders below it, and the
    # leaves (internal, dapl/datconf, dapltest/args). Tests, cmd, e2e, bench and hack may import any.
    #
    # An entry is a prefix, unless it ends in $. No entry of a list may be a prefix of another, since
    # depguard compares an import with only the nearest one.
    depguard:
      rules:
        api:
          files: ["${config-path}/api/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api/
            - github.com/kubedapl/kubedapl/internal/
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "api imports only internal"}]
        dapl:
          files: ["${config-path}/dapl/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/dapl$
            - github.com/kubedapl/kubedapl/dapl/
            - github.com/kubedapl/kubedapl/internal/cause
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "dapl imports only internal/cause"}]
        dapltest:
          files: ["${config-path}/dapltest/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/dapl$
            - github.com/kubedapl/kubedapl/dapl/
            - github.com/kubedapl/kubedapl/dapltest
            - github.com/kubedapl/kubedapl/internal/cause
            - github.com/kubedapl/kubedapl/internal/numa
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "dapltest builds on dapl"}]
        runner:
          files: ["${config-path}/runner/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/dapl$
            - github.com/kubedapl/kubedapl/dapl/
            - github.com/kubedapl/kubedapl/dapltest
            - github.com/kubedapl/kubedapl/internal/
            - github.com/kubedapl/kubedapl/node/sysfs
            - github.com/kubedapl/kubedapl/runner
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "runner builds on dapltest and node/sysfs"}]
        node:
          files: ["${config-path}/node/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api/
            - github.com/kubedapl/kubedapl/dapl/datconf
            - github.com/kubedapl/kubedapl/internal/
            - github.com/kubedapl/kubedapl/node/
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "node builds on api"}]
        deviceplugin:
          files: ["${config-path}/deviceplugin/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api/
            - github.com/kubedapl/kubedapl/dapl/datconf
            - github.com/kubedapl/kubedapl/deviceplugin
            - github.com/kubedapl/kubedapl/internal/
            - github.com/kubedapl/kubedapl/node/
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "deviceplugin builds on node"}]
        fabric:
          files: ["${config-path}/fabric/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api/
            - github.com/kubedapl/kubedapl/dapltest/args
            - github.com/kubedapl/kubedapl/fabric/
            - github.com/kubedapl/kubedapl/internal/
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "fabric builds on api"}]
        report:
          files: ["${config-path}/report/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api/
            - github.com/kubedapl/kubedapl/dapltest/args
            - github.com/kubedapl/kubedapl/fabric/
            - github.com/kubedapl/kubedapl/internal/
            - github.com/kubedapl/kubedapl/report
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "report builds on api and fabric"}]
        controllers:
          files: ["${config-path}/controllers/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api/
            - github.com/kubedapl/kubedapl/controllers/
            - github.com/kubedapl/kubedapl/dapl/datconf
            - github.com/kubedapl/kubedapl/dapltest/args
            - github.com/kubedapl/kubedapl/fabric/
            - github.com/kubedapl/kubedapl/internal/
            - github.com/kubedapl/kubedapl/report
            - github.com/kubedapl/kubedapl/runner/runnerapi
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "controllers build on fabric, report and the runner's protocol"}]
        cli:
          files: ["${config-path}/cli/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api/
            - github.com/kubedapl/kubedapl/cli
            - github.com/kubedapl/kubedapl/dapl/datconf
            - github.com/kubedapl/kubedapl/dapltest/args
            - github.com/kubedapl/kubedapl/fabric/
            - github.com/kubedapl/kubedapl/internal/
            - github.com/kubedapl/kubedapl/report
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "cli builds on report and fabric"}]
        internal:
          files: ["${config-path}/internal/**", "!${config-path}/internal/testing/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api/
            - github.com/kubedapl/kubedapl/dapl/datconf
            - github.com/kubedapl/kubedapl/internal/
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "internal imports at most api and dapl/datconf"}]

        # Parts of those folders that may import less.
        leaves:
          files:
            - "${config-path}/dapl/datconf/**"
            - "${config-path}/dapl/internal/transport/**"
            - "${config-path}/dapltest/args/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/internal/cause
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "a leaf imports only internal/cause"}]
        runner-protocol:
          files: ["${config-path}/runner/runnerapi/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/dapltest/args
            - github.com/kubedapl/kubedapl/internal/
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "the operator imports this package, so it is a leaf"}]
        back-ends:
          files: ["${config-path}/dapl/internal/iwarp/**", "${config-path}/dapl/internal/verbs/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/dapl/internal/
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: "a back end implements dapl/internal/transport"}]

        # Rules across folders.
        no-kubernetes:
          files:
            - "${config-path}/dapl/**"
            - "${config-path}/dapltest/**"
            - "${config-path}/cmd/libdaplgo/**"
          deny:
            - {pkg: k8s.io, desc: the provider and dapltest run without Kubernetes}
            - {pkg: sigs.k8s.io, desc: the provider and dapltest run without Kubernetes}
            - {pkg: github.com/kubedapl/kubedapl/api, desc: the provider and dapltest run without Kubernetes}
        no-back-end:
          files: ["${config-path}/cmd/dapl-operator/**", "${config-path}/cmd/kubectl-dapl/**", "!$test"]
          list-mode: lax
          allow: [github.com/kubedapl/kubedapl/dapl/datconf, github.com/kubedapl/kubedapl/dapltest/args]
          deny:
            - {pkg: github.com/kubedapl/kubedapl/dapl, desc: the operator and the plugin move no data}
            - {pkg: github.com/kubedapl/kubedapl/deviceplugin, desc: read RDMANode instead}
        test-helpers:
          files:
            - "$all"
            - "!$test"
            - "!${config-path}/bench/**"
            - "!${config-path}/e2e/**"
            - "!${config-path}/internal/testing/**"
          deny: [{pkg: github.com/kubedapl/kubedapl/internal/testing, desc: only tests import test helpers}]
        new-folders:
          files:
            - "$all"
            - "!$test"
            - "!${config-path}/{api,cli,controllers,dapl,dapltest,deviceplugin,fabric,internal,node,report,runner}/**"
            - "!${config-path}/{bench,cmd,e2e,hack}/**"
          deny: [{pkg: github.com/kubedapl/kubedapl/, desc: a new folder needs a rule here and a row in docs/architecture.md}]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kubedapl/kubedapl]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
