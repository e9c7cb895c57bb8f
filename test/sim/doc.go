// Package sim runs the real gate, control and desk against a simulated clock,
// network, ledger and provider. docs/simulation.md says what it checks.
package sim
