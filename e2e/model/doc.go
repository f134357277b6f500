// Package model tests kubedapl on InfiniBand, as far as the model adapter of package ibmodel shows it.
package model
