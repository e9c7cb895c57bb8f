// Package e2e tests payonce whole, as its users meet it. Payments are counted
// at the bank, never in the ledger.
package e2e
