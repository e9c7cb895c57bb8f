package boltstore

import (
	"encoding/json"
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/payonce/payonce/internal/ledger/store"
)

// A marker is the file's header: which ledger it holds, and in what state. It is
// stored as JSON. The mark is a partial copy of it in another file.
type marker struct {
	Format        int    `json:"format"`
	Namespace     string `json:"namespace"`
	ID            string `json:"id"`
	Epoch         int64  `json:"epoch"`
	CaseSensitive bool   `json:"case_sensitive"`
	LogStart      int64  `json:"log_start"`
	LogSize       int64  `json:"log_size"`
	Lost          string `json:"lost,omitempty"`
	// Survived is the log's size when an unfinished rebuild first began.
	Survived *int64 `json:"survived,omitempty"`
	// MovedTo retires the file. Moved is set once the destination is open.
	MovedTo string `json:"moved_to,omitempty"`
	Moved   bool   `json:"moved,omitempty"`
	// NoFreelist says that the file may lack its list of free pages.
	NoFreelist bool `json:"no_freelist,omitempty"`
}

func newMarker(opts store.Options) marker {
	return marker{Format: store.FormatVersion, Namespace: opts.Namespace, ID: store.NewID(), Epoch: 1, CaseSensitive: opts.CaseSensitive}
}

func (m *marker) status() store.Status {
	return store.Status{ID: m.ID, Epoch: m.Epoch, CaseSensitive: m.CaseSensitive, LogStart: m.LogStart, LogSize: m.LogSize}
}

func (m *marker) save(tx *bolt.Tx) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return tx.Bucket(metaBucket).Put(markerKey, data)
}

func (m *marker) load(tx *bolt.Tx) error {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return errors.New("it has no marker")
	}
	return json.Unmarshal(meta.Get(markerKey), m)
}

func (m *marker) retired(path string) error {
	switch {
	case m.Moved:
		return fmt.Errorf("ledger file %s was moved to %s and cannot be used again: set ledger.url to that", path, m.MovedTo)
	case m.MovedTo != "":
		return fmt.Errorf("ledger file %s is being moved to %s: run the move again to finish it", path, m.MovedTo)
	}
	return nil
}
