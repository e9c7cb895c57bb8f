// Package boltstore keeps a ledger in one bbolt file. Most of its tests are in backend.
package boltstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/payonce/payonce/internal/ledger/store"
)

// scanPage is how many records a scan reads between calls to its visitor.
const scanPage = 1000

// A fileStore is one namespace in one bbolt file, held by one process.
type fileStore struct {
	db         *bolt.DB
	path       string
	identity   fs.FileInfo
	markPath   string
	queue      store.Queue
	rebuilding bool // this handle may use a stopped ledger

	writing sync.Mutex // keeps marker in step with the file
	// marker is replaced only after an fsync, so its log size is durable.
	marker  atomic.Pointer[marker]
	failing atomic.Bool // a write has failed, and no probe has passed since
}

// boltKey makes a name non-empty, as bbolt demands.
func boltKey(name string) []byte { return append([]byte{':'}, name...) }

func nameOf(key []byte) string { return string(key[1:]) }

// sortable encodes a number so that byte order is numeric order.
func sortable(n int64) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(n)^(1<<63))
}

func fromSortable(b []byte) int64 {
	return int64(binary.BigEndian.Uint64(b) ^ (1 << 63))
}

func (s *fileStore) stopped() error {
	if cause := s.marker.Load().Lost; cause != "" && !s.rebuilding {
		return store.LostError(cause)
	}
	return nil
}

// displaced reports whether the open file is no longer the one that a restart would find.
func (s *fileStore) displaced() bool {
	info, err := os.Stat(s.path)
	return err != nil || !os.SameFile(info, s.identity)
}

// intactLocked stops a ledger whose file was removed, replaced or written over.
func (s *fileStore) intactLocked() error {
	cause := "the file was removed or replaced while in use"
	if !s.displaced() {
		var stored marker
		if err := s.db.View(stored.load); err != nil {
			return err
		}
		known := s.marker.Load().mark()
		if known.Lost = ""; known.misses(&stored) == "" {
			return nil
		}
	}
	if s.marker.Load().Lost != "" {
		return store.LostError(cause)
	}
	return errors.Join(store.LostError(cause), s.markStopLocked(cause))
}

func (s *fileStore) view(ctx context.Context, read func(*bolt.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.stopped(); err != nil {
		return err
	}
	return s.db.View(read)
}

func (s *fileStore) Commit(ctx context.Context, txn *store.Txn) (store.Version, error) {
	return s.queue.Commit(ctx, txn)
}

func readRecord(tx *bolt.Tx, key string) store.Record {
	return store.DecodeRecord(key, tx.Bucket(recordsBucket).Get(boltKey(key)))
}

func (s *fileStore) Read(ctx context.Context, keys ...string) ([]store.Record, error) {
	var records []store.Record
	err := s.view(ctx, func(tx *bolt.Tx) error {
		for _, key := range keys {
			records = append(records, readRecord(tx, key))
		}
		return nil
	})
	return records, err
}

func (s *fileStore) Scan(ctx context.Context, prefix string, visit func(store.Record) error) error {
	first := boltKey(prefix)
	for from := first; ; {
		var page []store.Record
		err := s.view(ctx, func(tx *bolt.Tx) error {
			c := tx.Bucket(recordsBucket).Cursor()
			for k, v := c.Seek(from); bytes.HasPrefix(k, first) && len(page) < scanPage; k, v = c.Next() {
				page = append(page, store.DecodeRecord(nameOf(k), v))
			}
			return nil
		})
		if err != nil || len(page) == 0 {
			return err
		}
		from = boltKey(page[len(page)-1].Key + "\x00")
		for _, record := range page {
			if err := visit(record); err != nil {
				return err
			}
		}
	}
}

func (s *fileStore) Range(ctx context.Context, index string, maxScore int64, offset, limit int) ([]store.Ranked, error) {
	var members []store.Ranked
	err := s.view(ctx, func(tx *bolt.Tx) error {
		bucket := tx.Bucket(indexesBucket).Bucket(boltKey(index))
		if bucket == nil {
			return nil
		}
		c := bucket.Bucket(rankedBucket).Cursor()
		for k, _ := c.First(); k != nil && len(members) < limit && fromSortable(k) <= maxScore; k, _ = c.Next() {
			if offset--; offset < 0 {
				members = append(members, store.Ranked{Member: string(k[scoreBytes:]), Score: fromSortable(k)})
			}
		}
		return nil
	})
	return members, err
}

func (s *fileStore) Except(ctx context.Context, index string, score int64) ([]store.Ranked, error) {
	var members []store.Ranked
	err := s.view(ctx, func(tx *bolt.Tx) error {
		bucket := tx.Bucket(indexesBucket).Bucket(boltKey(index))
		if bucket == nil {
			return nil
		}
		c := bucket.Bucket(rankedBucket).Cursor()
		for k, _ := c.First(); k != nil; {
			if fromSortable(k) == score {
				k, _ = c.Seek(sortable(score + 1))
				continue
			}
			members = append(members, store.Ranked{Member: string(k[scoreBytes:]), Score: fromSortable(k)})
			k, _ = c.Next()
		}
		return nil
	})
	return members, err
}

func (s *fileStore) Count(ctx context.Context, index string) (int64, error) {
	var count int64
	err := s.view(ctx, func(tx *bolt.Tx) error {
		if bucket := tx.Bucket(indexesBucket).Bucket(boltKey(index)); bucket != nil {
			count = int64(bucket.Sequence())
		}
		return nil
	})
	return count, err
}

func (s *fileStore) Entries(ctx context.Context, from int64, limit int) ([][]byte, error) {
	var entries [][]byte
	durable := s.marker.Load()
	err := s.view(ctx, func(tx *bolt.Tx) error {
		for at := from; at < durable.LogSize && len(entries) < limit; at++ {
			entry := tx.Bucket(logBucket).Get(sortable(at))
			if entry == nil {
				return store.ErrTrimmed
			}
			entries = append(entries, bytes.Clone(entry))
		}
		if from < durable.LogStart {
			return store.ErrTrimmed
		}
		return nil
	})
	return entries, err
}

func (s *fileStore) Trim(ctx context.Context, before int64) error {
	if err := s.view(ctx, func(*bolt.Tx) error { return nil }); err != nil {
		return err
	}
	if size := s.Status().LogSize; before > size {
		return store.TrimError(before, size)
	}
	return s.update(func(tx *bolt.Tx, m *marker) error { return trimLog(tx, m, before) })
}

func (s *fileStore) Health(ctx context.Context) (store.Status, error) {
	err := s.view(ctx, func(*bolt.Tx) error { return nil })
	if err == nil {
		s.writing.Lock()
		err = s.intactLocked()
		s.writing.Unlock()
	}
	if err == nil {
		err = s.checkRoom()
	}
	return s.Status(), err
}

func (s *fileStore) Status() store.Status { return s.marker.Load().status() }

func (s *fileStore) Now() time.Time { return time.Now() }

func (s *fileStore) Skew() time.Duration { return 0 }

func (s *fileStore) MarkLost(_ context.Context, cause string) error {
	return s.stop(store.LostCause(cause))
}

func (s *fileStore) Close() error {
	s.queue.Close()
	return errors.Join(s.saveFreelist(), s.db.Close())
}
