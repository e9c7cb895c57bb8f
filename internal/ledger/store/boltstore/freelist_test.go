package boltstore

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/payonce/payonce/internal/ledger/store"
)

func TestAnArchivedBacklogSlowsNoCommit(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, page := t.TempDir(), os.Getpagesize()
	open := func(name string) (*fileStore, error) {
		opts := store.Options{Namespace: "default"}
		return ensureFile(filepath.Join(dir, name), opts, newMarker(opts))
	}
	s, err := open("ledger")
	check(err)
	_, err = s.Commit(t.Context(), &store.Txn{Entries: slices.Repeat([][]byte{make([]byte, page)}, maxListedPages+1000)})
	check(err)
	check(s.Trim(t.Context(), s.Status().LogSize))
	var written int64
	value := bytes.Repeat([]byte("paid"), page/32) // three fill more than a bucket holds inline
	for _, key := range []string{"a", "b", "c"} {
		before := s.db.Stats()
		_, err = s.Commit(t.Context(), &store.Txn{Writes: []store.Write{{Key: key, Value: value}}})
		check(err)
		after := s.db.Stats()
		written = after.TxStats.GetPageAlloc() - before.TxStats.GetPageAlloc()
	}
	if written > int64(4*page) {
		t.Errorf("a commit of one record wrote %d bytes", written)
	}

	var recordsPage int
	check(s.db.View(func(tx *bolt.Tx) error { recordsPage = int(tx.Bucket(recordsBucket).Root()); return nil }))
	crashed, err := os.ReadFile(s.path)
	check(err)
	check(s.Close())
	if !hasFreelist(t, s.path) {
		t.Error("closing did not write the list of free pages")
	}

	check(os.WriteFile(filepath.Join(dir, "crashed"), crashed, fileMode))
	again, err := open("crashed")
	check(err)
	records, err := again.Read(t.Context(), "c")
	if free := again.db.Stats(); err != nil || !bytes.Equal(records[0].Value, value) || free.FreePageN < maxListedPages {
		t.Errorf("after a crash: %v, %v, and %d free pages", records, err, free.FreePageN)
	}
	check(again.Close())

	for name, lost := range map[string][]byte{"one page": crashed[recordsPage*page:][:page], "all pages": crashed[2*page:]} {
		whole := bytes.Clone(lost)
		clear(lost)
		check(os.WriteFile(filepath.Join(dir, name), crashed, fileMode))
		if _, err = open(name); !errors.Is(err, store.ErrLost) {
			t.Errorf("with %s zeroed: %v", name, err)
		}
		copy(lost, whole)
	}
}

func hasFreelist(t *testing.T, path string) (found bool) {
	t.Helper()
	db, err := bolt.Open(path, fileMode, &bolt.Options{ReadOnly: true, PreLoadFreelist: true})
	if err != nil {
		t.Fatal(err)
	}
	err = db.View(func(tx *bolt.Tx) error {
		for id := 0; ; id++ {
			page, err := tx.Page(id)
			if page == nil || err != nil {
				return err
			}
			found = found || page.Type == "freelist"
		}
	})
	if err = errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	return found
}
