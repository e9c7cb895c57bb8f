package bundle

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A bundle holds personal data, so only its owner may read it.
const (
	dirMode = 0o700
	// FileMode is the mode of each file in a bundle.
	FileMode = 0o600
)

var topFiles = []string{ReceiptsFile, CheckpointFile, KeysFile, ProofsFile, StatementFile}

// Unpack writes a bundle that arrives as a tar stream into dir, which must be
// empty or absent. After an error, dir is left empty.
func Unpack(stream io.Reader, dir string) error {
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(present) > 0 {
		return fmt.Errorf("%s is not empty, and a bundle never replaces files: name a new folder", dir)
	}
	if err = unpack(tar.NewReader(stream), dir); err != nil {
		for _, name := range append([]string{PoliciesDir}, topFiles...) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

func unpack(stream *tar.Reader, dir string) error {
	last := ""
	for {
		header, err := stream.Next()
		switch {
		case errors.Is(err, io.EOF) && last == StatementFile:
			return nil
		case errors.Is(err, io.EOF):
			// To tar, a stream that breaks between two files looks whole.
			return errors.New("the export broke off before its last file: export again")
		case err != nil:
			return fmt.Errorf("the export broke off: %w", err)
		}
		last = header.Name
		digest, isPolicy := strings.CutPrefix(last, PoliciesDir+"/")
		if known := slices.Contains(topFiles, last) || isPolicy && IsDigest(digest); !known {
			return fmt.Errorf("the export holds %q, which is no file of a bundle", last)
		}
		if err := save(filepath.Join(dir, last), stream); err != nil {
			return fmt.Errorf("save %s: %w", last, err)
		}
	}
}

func save(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, FileMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Sync(), f.Close())
}
