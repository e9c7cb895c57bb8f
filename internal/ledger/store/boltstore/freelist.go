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
	return s.db.Update(func(*bolt.Tx) error { return nil })
}
