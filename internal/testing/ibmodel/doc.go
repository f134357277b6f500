// Package ibmodel is a model of InfiniBand adapters on one switch, for tests and benchmarks. Its C
// library, in lib, is preloaded in place of libibverbs, so programs run on it unchanged and at
// native speed. docs/lab.md says what it models and what it leaves out.
package ibmodel
