package policy

import (
	"crypto/sha256"
	"errors"
	"sync"
	"sync/atomic"
)

// Live holds the last good policy at a path. It has no goroutine of its own:
// its owner calls Reload. It is safe for concurrent use.
type Live struct {
	path    string
	opts    Options
	current atomic.Pointer[Policy]

	mu      sync.Mutex // stops a slow reload from replacing a newer policy
	seen    [sha256.Size]byte
	seenErr error // why the files with the fingerprint seen did not load
}

// NewLive loads the policy at path, as [Load] does.
func NewLive(path string, opts Options) (*Live, error) {
	l := &Live{path: path, opts: opts}
	if _, err := l.Reload(); err != nil {
		return nil, err
	}
	return l, nil
}

// Current returns the policy in force. Use one result for a whole decision, so
// that its verdict and its digest belong together.
func (l *Live) Current() *Policy { return l.current.Load() }

// Reload reads the files again, and compiles them only if they differ. While
// they are broken, each call returns the error and Current stays as it was.
func (l *Live) Reload() (changed bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	snap, err := readSnapshot(l.path, l.opts)
	if err != nil {
		return false, err
	}
	fingerprint := snap.fingerprint()
	if fingerprint == l.seen {
		return false, l.seenErr
	}
	next, loadErr := snap.policy()

	// A folder read in the middle of an update may lack the file with the deny rules.
	again, err := readSnapshot(l.path, l.opts)
	if err != nil {
		return false, err
	}
	if again.fingerprint() != fingerprint {
		return false, snap.wrap(errors.New("the files changed while they were being read"))
	}

	l.seen, l.seenErr = fingerprint, loadErr
	if loadErr != nil {
		return false, loadErr
	}
	previous := l.current.Swap(next)
	return previous == nil || previous.digest != next.digest, nil
}
