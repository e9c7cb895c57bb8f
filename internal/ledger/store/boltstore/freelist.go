package boltstore

import bolt "go.etcd.io/bbolt"

// bbolt writes its whole list of free pages with each commit. Once a long backlog has
// been archived, that would make every commit ten times slower, or worse. So a long list
// is written only on closing. After a crash, bbolt finds it again by reading the file.
const maxListedPages = 8192

func (s *fileStore) skipLongFreelistLocked() {
	s.db.NoFreelistSync = s.db.Stats().FreePageN > maxListedPages
}

// saveFreelist spares the next start that reading.
func (s *fileStore) saveFreelist() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	skipped := s.db.NoFreelistSync
	if s.db.NoFreelistSync = false; !skipped {
		return nil
	}
	if err := s.intactLocked(); err != nil {
		return err
	}
	return s.db.Update(func(tx *bolt.Tx) error {
		var m marker
		if err := m.load(tx); err != nil {
			return err
		}
		m.NoFreelist = false
		return m.save(tx)
	})
}

// walkIfUnlisted meets a garbled page where the panic can be caught. In bbolt's
// own search for free pages, it would end the process.
func walkIfUnlisted(tx *bolt.Tx) error {
	var m marker
	if m.load(tx) != nil || !m.NoFreelist {
		return nil //nolint:nilerr // Opening the file reports a bad marker.
	}
	return tx.ForEach(func(_ []byte, b *bolt.Bucket) error { return walk(b) })
}

func walk(b *bolt.Bucket) error {
	return b.ForEachBucket(func(name []byte) error { return walk(b.Bucket(name)) })
}
