// Package recovery tests what happens when a ledger is lost, and how it comes
// back. The judge is a bank that ignores idempotency keys.
package recovery
