package receipts

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

const keySetVersion = 1

// A Role is something that a key may do.
type Role string

// The roles of a key.
const (
	RoleGate     Role = "gate"     // decides on calls and records their outcomes
	RoleOperator Role = "operator" // records approvals and other acts of people
	RoleLog      Role = "log"      // signs checkpoints and statements
)

// A Key is a public key and what it may sign.
type Key struct {
	ID     string // the RFC 7638 thumbprint
	Public ed25519.PublicKey
	Roles  []Role
	Agent  string // if set, the only agent that the gate role speaks for
	// RevokedAt, if set, is a log size: only the entries before it count.
	RevokedAt *int64
}

// Has reports whether the key has the role.
func (k Key) Has(role Role) bool { return slices.Contains(k.Roles, role) }

// A KeySet is the keys that a verifier trusts.
type KeySet struct {
	// Serial grows with each change. It is 0 in a JWKS from another tool.
	Serial int64
	Keys   []Key
}

// Find returns the key with an id.
func (k *KeySet) Find(id string) (Key, bool) {
	for _, key := range k.Keys {
		if key.ID == id {
			return key, true
		}
	}
	return Key{}, false
}

// keySetFile is a JWKS. Other JOSE libraries ignore the added members.
type keySetFile struct {
	Version int       `json:"v,omitempty"`
	Serial  int64     `json:"serial,omitempty"`
	Keys    []keyFile `json:"keys"`
	Root    *keyFile  `json:"root,omitempty"`
	Signed  string    `json:"signed,omitempty"` // v, serial and keys again, as a JWS by Root
}

type keyFile struct {
	Type      string `json:"kty"`
	Curve     string `json:"crv"`
	X         string `json:"x"`
	Private   string `json:"d,omitempty"`
	ID        string `json:"kid"`
	Algorithm string `json:"alg"`
	Use       string `json:"use"`
	Roles     []Role `json:"roles,omitempty"`
	Agent     string `json:"agent,omitempty"`
	RevokedAt *int64 `json:"revoked_at_size,omitempty"`
}

// ParseKeySet reads a JWKS that the caller trusts. Keys other than Ed25519 are
// skipped, and a key that lists no roles has them all.
func ParseKeySet(data []byte) (*KeySet, error) {
	file, err := parseKeySetFile(data)
	if err != nil {
		return nil, err
	}
	set := &KeySet{Serial: file.Serial}
	for i, member := range file.Keys {
		if member.Type != "OKP" || member.Curve != "Ed25519" {
			continue
		}
		key, err := member.key()
		if err != nil {
			return nil, fmt.Errorf("key %d of the key set: %w", i+1, err)
		}
		if _, twice := set.Find(key.ID); twice {
			return nil, fmt.Errorf("the key set lists %s twice, so its roles are ambiguous", key.ID)
		}
		set.Keys = append(set.Keys, key)
	}
	if len(set.Keys) == 0 {
		return nil, errors.New(`the key set has no Ed25519 key under "keys": use a JWKS such as keys/public.jwks`)
	}
	return set, nil
}

// ParseSignedKeySet reads a JWKS from an untrusted source. It returns only
// what the root key with this fingerprint, its RFC 7638 thumbprint, signed.
func ParseSignedKeySet(data []byte, rootFingerprint string) (*KeySet, error) {
	file, err := parseKeySetFile(data)
	if err != nil {
		return nil, err
	}
	if file.Root == nil || file.Signed == "" {
		return nil, errors.New("no root has signed the key set")
	}
	root, err := file.Root.key()
	if err != nil {
		return nil, fmt.Errorf("the key set's root: %w", err)
	}
	if root.ID != rootFingerprint {
		return nil, fmt.Errorf("%w: the key set has the root %s, not %s", ErrUnknownKey, root.ID, rootFingerprint)
	}
	t, err := parseToken(file.Signed, typeKeySet)
	if err != nil {
		return nil, fmt.Errorf("the root's signature: %w", err)
	}
	if verifyEdDSA(root.Public, t.signingInput, t.signature) != nil {
		return nil, fmt.Errorf("%w: root %s did not sign this key set", ErrSignature, root.ID)
	}
	return ParseKeySet(t.payload)
}

// SignKeySet returns the set as a JWKS that also carries this signer's
// signature as its root.
func (s *Signer) SignKeySet(set *KeySet) ([]byte, error) {
	file := keySetFile{Version: keySetVersion, Serial: set.Serial}
	for _, key := range set.Keys {
		file.Keys = append(file.Keys, key.file())
	}
	payload, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	if _, err := ParseKeySet(payload); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(header{Algorithm: algorithm, KeyID: s.keyID, Type: typeKeySet})
	if err != nil {
		return nil, err
	}
	if file.Signed, err = s.compact(encoded, payload); err != nil {
		return nil, err
	}
	file.Root = new(Key{ID: s.keyID, Public: s.public}.file())
	data, err := json.MarshalIndent(file, "", "  ")
	return append(data, '\n'), err
}

func parseKeySetFile(data []byte) (*keySetFile, error) {
	file := new(keySetFile)
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), file); err != nil {
		return nil, fmt.Errorf("the key set is not a JWKS: %w", err)
	}
	if file.Version != 0 && file.Version != keySetVersion {
		return nil, fmt.Errorf("the key set has version %d, and this program reads version %d", file.Version, keySetVersion)
	}
	if slices.ContainsFunc(file.Keys, func(f keyFile) bool { return f.Private != "" }) {
		return nil, errors.New("the key set holds a private key: use the public one, and treat this key as exposed")
	}
	return file, nil
}

func (f keyFile) key() (Key, error) {
	public, err := base64URL.DecodeString(f.X)
	if err != nil {
		return Key{}, errors.New(`"x" is not base64url`)
	}
	id, err := thumbprint(public)
	if err != nil {
		return Key{}, err
	}
	key := Key{ID: id, Public: public, Roles: f.Roles, Agent: f.Agent, RevokedAt: f.RevokedAt}
	all := []Role{RoleGate, RoleOperator, RoleLog}
	if key.Roles == nil {
		key.Roles = all
	}
	for _, role := range key.Roles {
		if !slices.Contains(all, role) {
			return Key{}, fmt.Errorf("the role %q is not one of %v", role, all)
		}
	}
	return key, nil
}

func (k Key) file() keyFile {
	return keyFile{
		Type: "OKP", Curve: "Ed25519", X: base64URL.EncodeToString(k.Public), ID: k.ID, Algorithm: algorithm, Use: "sig",
		Roles: k.Roles, Agent: k.Agent, RevokedAt: k.RevokedAt,
	}
}
