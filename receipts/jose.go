package receipts

// This is the only file that knows jwx. It uses the library's algorithms
// rather than jws.Sign and jws.Verify, which accept several spellings of one
// signature and rebuild the header on every call.

import (
	"crypto"
	"crypto/ed25519"
	"fmt"

	"github.com/lestrrat-go/jwx/v2/jwa"
	"github.com/lestrrat-go/jwx/v2/jwk"
	"github.com/lestrrat-go/jwx/v2/jws"
)

const algorithm = string(jwa.EdDSA)

func signEdDSA(key crypto.Signer, signingInput []byte) ([]byte, error) {
	signer, err := jws.NewSigner(jwa.EdDSA)
	if err != nil {
		return nil, err
	}
	return signer.Sign(signingInput, key)
}

func verifyEdDSA(key ed25519.PublicKey, signingInput, signature []byte) error {
	verifier, err := jws.NewVerifier(jwa.EdDSA)
	if err != nil {
		return err
	}
	return verifier.Verify(signingInput, signature, key)
}

// thumbprint returns the key's RFC 7638 SHA-256 thumbprint.
func thumbprint(key ed25519.PublicKey) (string, error) {
	if len(key) != ed25519.PublicKeySize {
		return "", fmt.Errorf("an Ed25519 public key has %d bytes, not %d", ed25519.PublicKeySize, len(key))
	}
	parsed, err := jwk.FromRaw(key)
	if err != nil {
		return "", err
	}
	sum, err := parsed.Thumbprint(crypto.SHA256)
	if err != nil {
		return "", err
	}
	return base64URL.EncodeToString(sum), nil
}
