// Package transit makes Ed25519 keys in Vault's transit engine, and signs with
// them there. It finds Vault and a token as the vault command does.
package transit

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// A Ref is one version of a key. Vault signs with the latest unless it is told
// which, and nobody has vouched for a version that Vault made by itself.
type Ref struct {
	Key     string `json:"key"` // MOUNT/NAME
	Version int    `json:"version"`
}

func (r Ref) String() string { return fmt.Sprintf("version %d of %s in Vault", r.Version, r.Key) }

var keyName = regexp.MustCompile(`^(\w[\w.-]*/)+\w([\w.-]*\w)?$`)

// CheckName refuses what is not MOUNT/NAME.
func CheckName(key string) error {
	if !keyName.MatchString(key) {
		return fmt.Errorf("%q is not a key in Vault; write the transit engine's mount and a name, such as transit/payonce", key)
	}
	return nil
}

func endpoint(key, verb string) string { return path.Join(path.Dir(key), verb, path.Base(key)) }

// Info is how Vault holds a key.
type Info struct {
	Type       string `json:"type"`
	Latest     int    `json:"latest_version"`
	Exportable bool   `json:"exportable"`
	Deletable  bool   `json:"deletion_allowed"`
	// Versions has another form for each type of key.
	Versions map[string]any `json:"keys"`
}

// Read describes a key.
func (c *Client) Read(ctx context.Context, key string) (*Info, error) {
	var reply struct{ Data Info }
	return &reply.Data, c.call(ctx, endpoint(key, "keys"), nil, &reply)
}

var errTaken = errors.New("payonce makes its own keys, so choose another name")

// MustBeAbsent returns errTaken for a key that exists. It is not adopted,
// since nothing shows who has signed with it or exported it.
func (c *Client) MustBeAbsent(ctx context.Context, key string) error {
	if err := CheckName(key); err != nil {
		return err
	}
	switch _, err := c.Read(ctx, key); {
	case err == nil:
		return fmt.Errorf("there is already a key %s in Vault: %w", key, errTaken)
	case refusedWith(err, http.StatusNotFound):
		return nil
	default:
		return err
	}
}

// Create makes a key that cannot be exported.
func (c *Client) Create(ctx context.Context, key string) (*Signer, error) {
	if err := c.MustBeAbsent(ctx, key); err != nil {
		return nil, err
	}
	if err := c.call(ctx, endpoint(key, "keys"), map[string]any{"type": "ed25519"}, nil); err != nil {
		return nil, err
	}
	return c.latest(ctx, key)
}

// Rotate adds a version to a key. The older ones go on signing.
func (c *Client) Rotate(ctx context.Context, key string) (*Signer, error) {
	if err := c.call(ctx, endpoint(key, "keys")+"/rotate", map[string]any{}, nil); err != nil {
		return nil, err
	}
	return c.latest(ctx, key)
}

func (c *Client) latest(ctx context.Context, key string) (*Signer, error) {
	info, err := c.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	version, _ := info.Versions[strconv.Itoa(info.Latest)].(map[string]any)
	encoded, _ := version["public_key"].(string)
	public, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || info.Type != "ed25519" || len(public) != ed25519.PublicKeySize {
		return nil, fmt.Errorf("%s in Vault is no longer a plain ed25519 key; issue a new one under another name", key)
	}
	return c.Signer(Ref{key, info.Latest}, public), nil
}

// A Signer signs with one version of a key.
type Signer struct {
	Ref
	Client *Client
	public ed25519.PublicKey
}

// Signer does not contact Vault.
func (c *Client) Signer(ref Ref, public ed25519.PublicKey) *Signer { return &Signer{ref, c, public} }

func (s *Signer) Public() crypto.PublicKey { return s.public }

// Sign returns only a signature that verifies, so a key that was replaced in
// Vault under the same name is an error now, and not at the next audit.
func (s *Signer) Sign(_ io.Reader, message []byte, _ crypto.SignerOpts) ([]byte, error) {
	var reply struct{ Data struct{ Signature string } }
	err := s.Client.call(context.Background(), endpoint(s.Key, "sign"), map[string]any{"input": message, "key_version": s.Version}, &reply)
	if refusedWith(err, http.StatusBadRequest) || refusedWith(err, http.StatusInternalServerError) {
		err = fmt.Errorf("%w; if that version was retired there, lower min_encryption_version, or rotate the key with payonce", err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot sign with %v: %w", s.Ref, err)
	}
	signature, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(reply.Data.Signature, fmt.Sprintf("vault:v%d:", s.Version)))
	if err != nil || !ed25519.Verify(s.public, message, signature) {
		return nil, fmt.Errorf("%v is not the key that payonce made; check VAULT_ADDR and VAULT_NAMESPACE, or restore Vault's snapshot", s.Ref)
	}
	return signature, nil
}
