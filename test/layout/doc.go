// Package layout tests the shape of the project: the direction of its imports,
// and that its manual matches it.
package layout
