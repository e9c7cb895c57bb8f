// Package formats holds what each release stored, and tests that today's code
// carries on from it. docs/formats.md says how to add a release. The private
// keys in testdata have signed nothing else.
package formats
