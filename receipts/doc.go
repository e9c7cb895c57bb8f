// Package receipts signs and verifies payonce receipts.
//
// A receipt is a compact JWS, signed with Ed25519, whose payload is [Claims].
// Any JOSE library can check its signature. [KeySet.Verify] also checks that
// the key was entitled to sign it. docs/receipts.md is the specification.
//
// What this package exports keeps working in later releases.
package receipts

import (
	"crypto/sha256"
	"encoding/hex"
)

// Digest returns the lower-case hex SHA-256 of b, the form of every digest in
// a receipt.
func Digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}
