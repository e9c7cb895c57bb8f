package receipts_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/lestrrat-go/jwx/v2/jwk"
	"github.com/lestrrat-go/jwx/v2/jws"

	"github.com/payonce/payonce/receipts"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testKey returns a key of the vectors: its seed is 32 times the byte.
func testKey(b byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{b}, ed25519.SeedSize))
}

type vectors struct {
	JWKS     json.RawMessage
	Receipts []struct{ Name, JWS, Refused string }
}

func loadVectors() (v vectors, set *receipts.KeySet) {
	must(0, json.Unmarshal(must(os.ReadFile("testdata/vectors.json")), &v))
	return v, must(receipts.ParseKeySet(v.JWKS))
}

func class(err error) string {
	for name, sentinel := range map[string]error{
		"": nil, "role": receipts.ErrRole, "revoked": receipts.ErrRevoked, "unknown_key": receipts.ErrUnknownKey, "signature": receipts.ErrSignature,
	} {
		if errors.Is(err, sentinel) {
			return name
		}
	}
	return "format"
}

func TestVectors(t *testing.T) {
	v, set := loadVectors()
	for _, vector := range v.Receipts {
		claims, err := set.Verify(vector.JWS)
		if class(err) != vector.Refused || err == nil && claims.Reason != "missing_key" {
			t.Errorf("%s: want %q, got %+v, %v", vector.Name, vector.Refused, claims, err)
		}
		if vector.Refused == "revoked" {
			_, before := set.VerifyAt(vector.JWS, 4)
			if _, at := set.VerifyAt(vector.JWS, 5); before != nil || class(at) != "revoked" {
				t.Errorf("revoked at size 5: entry 4 gives %v, entry 5 gives %v", before, at)
			}
		}
	}
}

// remote hides a key's type, as a KMS client does.
type remote struct{ crypto.Signer }

func TestSigningGivesTheVectorWhichAJOSELibraryVerifies(t *testing.T) {
	v, set := loadVectors()
	claims := must(set.Verify(v.Receipts[0].JWS))
	signer := must(receipts.NewSigner(remote{testKey(1)}))
	if got := must(signer.Sign(claims)); got != v.Receipts[0].JWS {
		t.Errorf("signed %s", got)
	}
	jwks := must(signer.SignKeySet(set))
	if _, err := jws.Verify([]byte(v.Receipts[0].JWS), jws.WithKeySet(must(jwk.Parse(jwks)))); err != nil {
		t.Error(err)
	}
	if _, err := receipts.NewSigner(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))); err == nil {
		t.Error("a P-256 key was accepted")
	}
}

func TestKeySetRefusals(t *testing.T) {
	v, _ := loadVectors()
	edit := func(old, replacement string) string { return strings.Replace(string(v.JWKS), old, replacement, 1) }
	one := `{"kty":"OKP","crv":"Ed25519","x":"` + strings.Repeat("A", 43) + `"}`
	for want, jwks := range map[string]string{
		"not a JWKS":        "-----BEGIN PUBLIC KEY-----",
		"no Ed25519 key":    `{"keys":[{"kty":"RSA"}]}`,
		"twice":             `{"keys":[` + one + `,` + one + `]}`,
		"private key":       edit(`"x"`, `"d":"secret","x"`),
		`role "Gate"`:       edit(`"gate"`, `"Gate"`),
		"version 2":         edit(`"keys"`, `"v":2,"keys"`),
		"32 bytes, not 35":  edit(`"x": "`, `"x": "AAAA`),
		"is not base64url":  edit(`"x": "`, `"x": "+`),
		"cannot unmarshal ": edit(`: 5`, `: "5"`),
	} {
		if _, err := receipts.ParseKeySet([]byte(jwks)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestOnlyWhatTheRootSignedIsTrusted(t *testing.T) {
	_, set := loadVectors()
	root, forger := must(receipts.NewSigner(testKey(8))), must(receipts.NewSigner(testKey(9)))
	signed := must(root.SignKeySet(set))
	unrevoked := bytes.Replace(signed, []byte(`"revoked_at_size"`), []byte(`"ignored"`), 1)
	if diff := cmp.Diff(set, must(receipts.ParseSignedKeySet(unrevoked, root.KeyID()))); diff != "" {
		t.Error(diff)
	}
	var honest, forged map[string]any
	must(0, errors.Join(json.Unmarshal(signed, &honest), json.Unmarshal(must(forger.SignKeySet(set)), &forged)))
	if _, err := receipts.ParseSignedKeySet(must(json.Marshal(forged)), root.KeyID()); class(err) != "unknown_key" {
		t.Errorf("another root: %v", err)
	}
	forged["root"] = honest["root"]
	if _, err := receipts.ParseSignedKeySet(must(json.Marshal(forged)), root.KeyID()); class(err) != "signature" {
		t.Errorf("another root's signature: %v", err)
	}
}

func TestThePackageStaysSmall(t *testing.T) {
	deps := string(must(exec.Command("go", "list", "-deps").Output()))
	for _, heavy := range []string{"open-policy-agent", "redis", "payonce/internal"} {
		if strings.Contains(deps, heavy) {
			t.Errorf("receipts imports %s", heavy)
		}
	}
}

func ExampleKeySet_Verify() {
	keys, err := receipts.ParseKeySet(must(os.ReadFile("../examples/verifier/public.jwks")))
	if err != nil {
		panic(err)
	}
	claims, err := keys.Verify(strings.TrimSpace(string(must(os.ReadFile("../examples/verifier/receipt.jws")))))
	if err != nil {
		panic(err)
	}
	fmt.Println(claims.PayoutID, claims.Decision, claims.Reason)
	// Output: INV-1001 deny outcome_unknown
}

func BenchmarkSign(b *testing.B) {
	claims, _, _ := receipts.Peek(strings.TrimSpace(string(must(os.ReadFile("../examples/verifier/receipt.jws")))))
	signer := must(receipts.NewSigner(testKey(1)))
	b.ReportAllocs()
	for b.Loop() {
		must(signer.Sign(claims))
	}
}
