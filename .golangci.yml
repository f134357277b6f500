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
    depguard:
      rules:
        no-kubernetes:
          files: ["**/dapl/**", "**/dapltest/**", "**/cmd/libdaplgo/**", "!**/controllers/**"]
          deny:
            - {pkg: k8s.io, desc: the provider and dapltest run without Kubernetes}
            - {pkg: sigs.k8s.io, desc: the provider and dapltest run without Kubernetes}
            - {pkg: github.com/kubedapl/kubedapl/api, desc: the provider and dapltest run without Kubernetes}
        no-back-end:
          files: ["**/controllers/**", "**/cmd/dapl-operator/**", "**/cmd/kubectl-dapl/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/dapl/datconf
            - github.com/kubedapl/kubedapl/dapltest/args
            - github.com/kubedapl/kubedapl/runner/runnerapi
          deny:
            - {pkg: github.com/kubedapl/kubedapl/dapl, desc: the operator moves no data}
            - {pkg: github.com/kubedapl/kubedapl/deviceplugin, desc: the operator reads RDMANode instead}
        only-the-api:
          files: ["**/fabric/**", "**/report/**", "**/deviceplugin/**", "!$test"]
          deny:
            - {pkg: github.com/kubedapl/kubedapl/dapl, desc: this package builds on the resource types alone}
            - {pkg: github.com/kubedapl/kubedapl/controllers, desc: this package builds on the resource types alone}
        node:
          files: ["**/node/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/kubedapl/kubedapl/api
            - github.com/kubedapl/kubedapl/internal
            - github.com/kubedapl/kubedapl/node
          deny:
            - {pkg: github.com/kubedapl/kubedapl, desc: what a machine has does not depend on who asks}
        leaves:
          files:
            - "**/api/v1alpha1/**"
            - "**/dapl/datconf/**"
            - "**/dapl/internal/transport/**"
            - "**/dapltest/args/**"
            - "!$test"
          list-mode: lax
          allow: [github.com/kubedapl/kubedapl/internal/cause]
          deny:
            - {pkg: github.com/kubedapl/kubedapl, desc: a leaf imports nothing of ours but the causes}
        back-ends:
          files: ["**/dapl/internal/verbs/**", "**/dapl/internal/iwarp/**", "!$test"]
          list-mode: lax
          allow: [github.com/kubedapl/kubedapl/dapl/internal]
          deny:
            - {pkg: github.com/kubedapl/kubedapl, desc: a back end knows only package transport}
        runner-messages:
          files: ["**/runner/runnerapi/**", "!$test"]
          list-mode: lax
          allow: [github.com/kubedapl/kubedapl/dapltest/args, github.com/kubedapl/kubedapl/internal/cause]
          deny:
            - {pkg: github.com/kubedapl/kubedapl, desc: the operator imports this package}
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
