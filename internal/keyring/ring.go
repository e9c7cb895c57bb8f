package keyring

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/payonce/payonce/receipts"
)

// A Ring is the key that a process signs with now. It is safe for concurrent use.
type Ring struct {
	path      string
	current   atomic.Pointer[Key]
	check     func(*Key) error
	reloading sync.Mutex // keeps a slow read of the old file from undoing a newer one
}

// Open loads a private JWK. One that lists no roles has them all.
func Open(signingKeyPath string) (*Ring, error) {
	key, err := readKey(signingKeyPath)
	if err != nil {
		return nil, err
	}
	r := &Ring{path: signingKeyPath, check: func(*Key) error { return nil }}
	r.current.Store(key)
	return r, nil
}

// Require checks the current key, and makes Reload refuse any that fails the
// same check. Call it before the ring is shared.
func (r *Ring) Require(check func(*Key) error) error {
	r.check = check
	return check(r.Key())
}

// Key returns the current key, which stays the same even if the file changes.
func (r *Ring) Key() *Key { return r.current.Load() }

// Signer returns the current key's signer. Ask again for each commit.
func (r *Ring) Signer() *receipts.Signer { return r.Key().Signer() }

// Has reports whether the current key has the role.
func (r *Ring) Has(role receipts.Role) bool { return r.Key().Has(role) }

// Reload reads the file again. After an error the last good key stays in use.
// It compares content, not times, so it follows a Secret's swapped symlink.
func (r *Ring) Reload() (changed bool, err error) {
	r.reloading.Lock()
	defer r.reloading.Unlock()
	key, err := readKey(r.path)
	if err == nil {
		err = r.check(key)
	}
	if err != nil {
		return false, err
	}
	old := r.current.Swap(key)
	return key.ID != old.ID || key.Agent != old.Agent || !slices.Equal(key.Roles, old.Roles), nil
}
