package boltstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/storeurl"
)

const (
	// lockWait lets a process that is shutting down release the file.
	lockWait = time.Second
	fileMode = 0o600
	dirMode  = 0o700
)

var (
	metaBucket     = []byte("meta")
	recordsBucket  = []byte("records")
	logBucket      = []byte("log")
	indexesBucket  = []byte("indexes")
	countersBucket = []byte("counters")
	markerKey      = []byte("marker")
)

// locate completes the options, and returns the path that they name.
func locate(opts store.Options) (store.Options, string, error) {
	opts, err := opts.Complete()
	if err != nil {
		return opts, "", err
	}
	url, err := storeurl.Parse(opts.URL)
	return opts, url.Path, err
}

// Open opens a file, and creates it unless its mark shows that there has been one.
func Open(opts store.Options) (store.Store, error) {
	opts, path, err := locate(opts)
	if err != nil {
		return nil, err
	}
	if err := mustBeFirst(path, opts); err != nil {
		return nil, err
	}
	s, err := ensureFile(path, opts, newMarker(opts))
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Create makes a new, empty file. It returns store.ErrExists the second time.
func Create(opts store.Options) (store.Status, error) {
	opts, path, err := locate(opts)
	if err != nil {
		return store.Status{}, err
	}
	if err := mustBeFirst(path, opts); err != nil {
		return store.Status{}, err
	}
	first := newMarker(opts)
	if err := createFile(path, first); err != nil {
		return store.Status{}, err
	}
	if err := first.mark().write(opts.Mark, true); err != nil {
		return store.Status{}, err
	}
	return first.status(), nil
}

// Exists reports whether the file has been created.
func Exists(opts store.Options) (bool, error) {
	_, path, err := locate(opts)
	if err != nil {
		return false, err
	}
	if _, err = os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func createFile(path string, first marker) error {
	return publishFile(path, func(draft string) error {
		db, err := bolt.Open(draft, fileMode, nil)
		if err != nil {
			return err
		}
		err = db.Update(func(tx *bolt.Tx) error {
			for _, name := range [][]byte{metaBucket, recordsBucket, logBucket, indexesBucket, countersBucket} {
				if _, err := tx.CreateBucket(name); err != nil {
					return err
				}
			}
			return first.save(tx)
		})
		return errors.Join(err, db.Close())
	})
}

// publishFile has a draft written and then gives it its name, so that a file
// at path is always whole. It never replaces a file.
func publishFile(path string, write func(draft string) error) error {
	exists := fmt.Errorf("%w: %s", store.ErrExists, path)
	if _, err := os.Lstat(path); err == nil {
		return exists
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return fmt.Errorf("create the ledger's folder: %w", err)
	}
	draft := path + ".draft-" + store.NewID()[:8]
	defer func() { _ = os.Remove(draft) }()
	if err := write(draft); err != nil {
		return fmt.Errorf("create ledger file %s: %w", path, err)
	}
	if err := os.Link(draft, path); errors.Is(err, fs.ErrExist) {
		return exists
	} else if err != nil {
		return fmt.Errorf("create ledger file %s: %w", path, err)
	}
	folder, err := os.Open(filepath.Clean(dir))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// ensureFile opens a file, creates it if it is missing, and compares it with its mark.
func ensureFile(path string, opts store.Options, first marker) (*fileStore, error) {
	if err := createFile(path, first); err != nil && !errors.Is(err, store.ErrExists) {
		return nil, err
	}
	s, err := openFile(path, opts)
	if err != nil {
		return nil, err
	}
	if err := s.marker.Load().retired(path); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.checkMark(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func openFile(path string, opts store.Options) (*fileStore, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("open the ledger file: %w", err)
	}
	db, err := openWhole(path, info.Size())
	if err != nil {
		return nil, explainOpen(path, err)
	}
	var m marker
	switch err = db.View(m.load); {
	case m.Format != 0 && m.Format != store.FormatVersion:
		err = store.FormatError(fmt.Sprint(m.Format))
	case err != nil:
		err = explainOpen(path, err)
	case m.Namespace != opts.Namespace:
		err = fmt.Errorf("ledger file %s holds namespace %q, not %q: correct ledger.namespace, or give each namespace its own file", path, m.Namespace, opts.Namespace)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &fileStore{db: db, path: path, identity: info, markPath: opts.Mark}
	s.marker.Store(&m)
	s.queue.Write = s.storeBatch
	return s, nil
}

// openWhole opens a database unless it is cut short. bbolt itself would take
// an empty file for a new database, and crash on a truncated or garbled one.
func openWhole(path string, size int64) (db *bolt.DB, err error) {
	if size == 0 {
		return nil, errors.New("it is empty")
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	probe, err := bolt.Open(path, fileMode, &bolt.Options{ReadOnly: true, Timeout: lockWait})
	if err != nil {
		return nil, err
	}
	err = probe.View(func(tx *bolt.Tx) error {
		// The file may have grown while its last holder was shutting down.
		info, err := os.Stat(path)
		if err == nil && info.Size() < tx.Size() {
			return fmt.Errorf("it is cut off at %d of %d bytes", info.Size(), tx.Size())
		}
		return errors.Join(err, walkIfUnlisted(tx))
	})
	if err = errors.Join(err, probe.Close()); err != nil {
		return nil, err
	}
	return bolt.Open(path, fileMode, &bolt.Options{Timeout: lockWait, FreelistType: bolt.FreelistMapType})
}

func explainOpen(path string, err error) error {
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("ledger file %s is %w: stop that payonce, or use Redis to share a ledger", path, store.ErrHeld)
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("open the ledger file: %w", err)
	}
	return &damageError{path: path, cause: err}
}

// A damageError is an ErrLost for a file that cannot be read as a ledger.
type damageError struct {
	path  string
	cause error
}

func (e *damageError) Error() string {
	return fmt.Sprintf("ledger file %s is damaged or is no ledger (%v): move it aside, then run `payonce ledger rebuild`", e.path, e.cause)
}

func (e *damageError) Unwrap() error { return store.ErrLost }
