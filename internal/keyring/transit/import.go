package transit

import (
	"context"
	"crypto"
	"crypto/aes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"path"
	"slices"
	"time"
)

const (
	// Vault makes an RSA key of 4096 bits when it is first asked for it.
	wrappingKeyTimeout = 90 * time.Second
	wrappingKeyBytes   = 32
	halfBlock          = aes.BlockSize / 2
	// These two are from RFC 5649.
	wrapMagic  = 0xA65959A6
	wrapRounds = 6
)

// Import gives Vault a key, which cannot be exported again. It returns once Vault has signed with it.
func (c *Client) Import(ctx context.Context, key string, private ed25519.PrivateKey) (*Signer, error) {
	public, _ := private.Public().(ed25519.PublicKey)
	signer := c.Signer(Ref{key, 1}, public)
	prove := func() error {
		_, err := signer.Sign(nil, []byte("payonce import"), crypto.Hash(0))
		return err
	}
	if err := c.MustBeAbsent(ctx, key); err != nil {
		// An earlier run may have got this far.
		if errors.Is(err, errTaken) && prove() == nil {
			return signer, nil
		}
		return nil, err
	}
	var reply struct {
		Data struct {
			PublicKey string `json:"public_key"`
		}
	}
	slow := &Client{patience: wrappingKeyTimeout}
	if err := slow.call(ctx, path.Join(path.Dir(key), "wrapping_key"), nil, &reply); err != nil {
		return nil, err
	}
	wrapped, err := wrapFor(reply.Data.PublicKey, private)
	if err == nil {
		err = c.call(ctx, endpoint(key, "keys")+"/import", map[string]any{"type": "ed25519", "ciphertext": wrapped}, nil)
	}
	if err != nil {
		return nil, err
	}
	return signer, prove()
}

// wrapFor encrypts a key under a one-time AES key, and that under Vault's RSA key.
func wrapFor(vaultPEM string, private ed25519.PrivateKey) ([]byte, error) {
	var parsed any
	if block, _ := pem.Decode([]byte(vaultPEM)); block != nil {
		parsed, _ = x509.ParsePKIXPublicKey(block.Bytes) // A failure leaves no RSA key.
	}
	public, ok := parsed.(*rsa.PublicKey)
	if !ok {
		return nil, errors.New("the wrapping key that Vault gave is no RSA key; check that the mount is a transit engine")
	}
	plain, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	once := make([]byte, wrappingKeyBytes)
	_, _ = rand.Read(once) // It never fails.
	outer, outerErr := rsa.EncryptOAEP(sha256.New(), rand.Reader, public, once, nil)
	inner, innerErr := wrapAES(once, plain)
	return slices.Concat(outer, inner), errors.Join(outerErr, innerErr)
}

// wrapAES is RFC 5649's key wrap, which the standard library lacks, for what
// needs no padding and fills a block or more, as an Ed25519 key in PKCS #8 does.
func wrapAES(key, plain []byte) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	out := append(binary.BigEndian.AppendUint64(nil, wrapMagic<<32|uint64(len(plain))), plain...)
	step := uint64(0)
	for range wrapRounds {
		for half := range slices.Chunk(out[halfBlock:], halfBlock) {
			step++
			both := slices.Concat(out[:halfBlock], half)
			block.Encrypt(both, both)
			binary.BigEndian.PutUint64(out, binary.BigEndian.Uint64(both)^step)
			copy(half, both[halfBlock:])
		}
	}
	return out, nil
}
