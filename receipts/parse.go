package receipts

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	// Unlike encoding/json, it refuses a repeated name and heeds letter case,
	// so no other parser can read different claims from the same bytes.
	"github.com/go-json-experiment/json"
)

// maxSize is the length, in bytes, of the longest JWS that is signed or read.
const maxSize = 1 << 20

// The values of the typ header. They keep one kind of JWS from passing as another.
const (
	typeReceipt = "payonce-receipt+jwt"
	typeKeySet  = "payonce-keyset+jwt"
)

var base64URL = base64.RawURLEncoding.Strict()

type header struct {
	Algorithm string `json:"alg"`
	KeyID     string `json:"kid"`
	Type      string `json:"typ"`
}

// A token is a compact JWS taken apart, and not yet trusted.
type token struct {
	header       header
	signingInput []byte
	payload      []byte
	signature    []byte
}

// Peek returns a receipt's claims and key id without verifying its signature.
func Peek(jws string) (*Claims, string, error) {
	t, err := parseToken(jws, typeReceipt)
	if err != nil {
		return nil, "", err
	}
	claims, err := parseClaims(t.payload)
	if err != nil {
		return nil, "", err
	}
	return claims, t.header.KeyID, nil
}

func parseToken(jws, wantType string) (*token, error) {
	if len(jws) > maxSize {
		return nil, fmt.Errorf("not a receipt: it has %d bytes, and the limit is %d", len(jws), maxSize)
	}
	parts := strings.SplitN(jws, ".", 4)
	if len(parts) != 3 {
		return nil, errors.New("not a compact JWS: it must be three parts joined by dots")
	}
	var decoded [3][]byte
	for i, name := range [3]string{"header", "payload", "signature"} {
		var err error
		decoded[i], err = base64URL.DecodeString(parts[i])
		// The decoder skips line breaks, which would give one receipt many digests.
		if err != nil || base64URL.EncodedLen(len(decoded[i])) != len(parts[i]) {
			return nil, fmt.Errorf("the JWS %s is not plain, unpadded base64url: it was edited or cut", name)
		}
	}
	t := &token{signingInput: []byte(jws[:len(parts[0])+1+len(parts[1])]), payload: decoded[1], signature: decoded[2]}
	if err := json.Unmarshal(decoded[0], &t.header, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("the JWS header must have alg, kid and typ, and nothing else: %w", err)
	}
	if t.header.Algorithm != algorithm {
		return nil, fmt.Errorf("the JWS has alg %q, and only %s is accepted", t.header.Algorithm, algorithm)
	}
	if t.header.Type != wantType {
		return nil, fmt.Errorf("the JWS has typ %q, not %q", t.header.Type, wantType)
	}
	return t, nil
}

func parseClaims(payload []byte) (*Claims, error) {
	claims := new(Claims)
	if err := json.Unmarshal(payload, claims); err != nil {
		return nil, fmt.Errorf("the claims are not readable: %w", err)
	}
	if claims.Version != ClaimsVersion {
		return nil, fmt.Errorf("the receipt has version %d, and this program reads version %d", claims.Version, ClaimsVersion)
	}
	return claims, nil
}
