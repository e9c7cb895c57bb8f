package boltstore

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/payonce/payonce/internal/ledger/store"
)

const scoreBytes = 8

// An index is a bucket that holds these two. Its sequence is its member count.
var (
	scoresBucket = []byte("scores") // member → score
	rankedBucket = []byte("ranked") // score and member → nothing
)

// update changes the file and its marker under one fsync.
func (s *fileStore) update(change func(*bolt.Tx, *marker) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.intactLocked(); err != nil {
		return err
	}
	s.skipLongFreelistLocked()
	var m marker
	var refusal error
	err := s.db.Update(func(tx *bolt.Tx) error {
		// Read it from the file: a write that reported failure may have landed.
		if err := m.load(tx); err != nil {
			return err
		}
		if refusal = change(tx, &m); refusal != nil {
			return refusal
		}
		m.NoFreelist = s.db.NoFreelistSync
		return m.save(tx)
	})
	if refusal != nil {
		return refusal
	}
	if err == nil {
		// Only a stop, a rebuild or a move changes more than the log's size.
		before, after := s.marker.Swap(&m).mark(), m.mark()
		before.LogSize = after.LogSize
		err = after.write(s.markPath, before != after)
	}
	if err != nil {
		s.failing.Store(true)
		return s.fullError(err)
	}
	return nil
}

func (s *fileStore) storeBatch(batch []*store.Pending) error {
	return s.update(func(tx *bolt.Tx, m *marker) error {
		if err := s.stopped(); err != nil {
			return err
		}
		record := func(key string) store.Record { return readRecord(tx, key) }
		counter := func(name string) store.Buckets { return decodeBuckets(tx.Bucket(countersBucket).Get(boltKey(name))) }
		for _, p := range store.StillWanted(batch) {
			var counters map[string]store.Buckets
			if counters, p.Err = p.Txn.Decide(record, counter); p.Err != nil {
				continue
			}
			err := errors.Join(
				putRecords(tx, p.Txn.Writes, p.Version),
				putPlacements(tx, p.Txn.Index),
				putCounters(tx, counters),
				appendLog(tx, m, p.Txn.Entries),
			)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// inOrder sorts a copy, because bbolt takes quadratic time over a large
// transaction whose keys come in random order. Equal keys keep their order.
func inOrder[T any](items []T, key func(T) string) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return strings.Compare(key(a), key(b)) })
}

func putRecords(tx *bolt.Tx, writes []store.Write, version store.Version) (err error) {
	records := tx.Bucket(recordsBucket)
	for _, w := range inOrder(writes, func(w store.Write) string { return w.Key }) {
		if w.Value == nil {
			err = records.Delete(boltKey(w.Key))
		} else {
			err = records.Put(boltKey(w.Key), store.EncodeRecord(version, w.Value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func putPlacements(tx *bolt.Tx, placements []store.Placement) error {
	for _, p := range inOrder(placements, func(p store.Placement) string { return p.Member }) {
		index, err := ensureIndex(tx, p.Index)
		if err != nil {
			return err
		}
		if err := place(index, p); err != nil {
			return err
		}
	}
	return nil
}

func ensureIndex(tx *bolt.Tx, name string) (*bolt.Bucket, error) {
	indexes := tx.Bucket(indexesBucket)
	if index := indexes.Bucket(boltKey(name)); index != nil {
		return index, nil
	}
	index, err := indexes.CreateBucket(boltKey(name))
	if err != nil {
		return nil, err
	}
	_, scoresErr := index.CreateBucket(scoresBucket)
	_, rankedErr := index.CreateBucket(rankedBucket)
	return index, errors.Join(scoresErr, rankedErr)
}

func place(index *bolt.Bucket, p store.Placement) (err error) {
	scores, ranked, member := index.Bucket(scoresBucket), index.Bucket(rankedBucket), boltKey(p.Member)
	count := index.Sequence()
	if old := scores.Get(member); old != nil {
		count--
		err = errors.Join(ranked.Delete(slices.Concat(old, []byte(p.Member))), scores.Delete(member))
	}
	if !p.Remove {
		count++
		score := sortable(p.Score)
		err = errors.Join(err, ranked.Put(slices.Concat(score, []byte(p.Member)), []byte{}), scores.Put(member, score))
	}
	return errors.Join(err, index.SetSequence(count))
}

func putCounters(tx *bolt.Tx, counters map[string]store.Buckets) error {
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		stored := []byte{}
		for bucket, amount := range counters[name] {
			stored = binary.AppendVarint(binary.AppendVarint(stored, bucket), amount)
		}
		if err := tx.Bucket(countersBucket).Put(boltKey(name), stored); err != nil {
			return err
		}
	}
	return nil
}

func decodeBuckets(stored []byte) store.Buckets {
	buckets := store.Buckets{}
	next := func() int64 {
		value, n := binary.Varint(stored)
		stored = stored[min(max(n, 1), len(stored)):]
		return value
	}
	for len(stored) > 0 {
		bucket := next()
		buckets[bucket] = next()
	}
	return buckets
}

func appendLog(tx *bolt.Tx, m *marker, entries [][]byte) error {
	log := tx.Bucket(logBucket)
	log.FillPercent = 1 // keys only grow, so pages need no room for inserts
	for _, entry := range entries {
		if err := log.Put(sortable(m.LogSize), append([]byte{}, entry...)); err != nil {
			return err
		}
		m.LogSize++
	}
	return nil
}

func trimLog(tx *bolt.Tx, m *marker, before int64) error {
	for ; m.LogStart < before; m.LogStart++ {
		if err := tx.Bucket(logBucket).Delete(sortable(m.LogStart)); err != nil {
			return err
		}
	}
	return nil
}
