package archive_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/payonce/payonce/internal/auditlog/archive"
	"github.com/payonce/payonce/internal/auditlog/archive/archivetest"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

func testStore(t *testing.T, store archive.Store) {
	ctx := t.Context()
	if data, tag, err := store.Get(ctx, "a"); data != nil || tag != archive.NoObject || err != nil {
		t.Fatalf("an absent object: %q, %q, %v", data, tag, err)
	}
	previous := archive.NoObject
	for round := range 3 {
		var winners atomic.Int32
		var group sync.WaitGroup
		for writer := range 4 {
			group.Go(func() {
				switch _, err := store.Put(ctx, "a", fmt.Append(nil, round, writer), previous); {
				case err == nil:
					winners.Add(1)
				case !errors.Is(err, archive.ErrChanged):
					t.Error(err)
				}
			})
		}
		group.Wait()
		data, tag, err := store.Get(ctx, "a")
		if err != nil || winners.Load() != 1 || !strings.HasPrefix(string(data), fmt.Sprint(round)) {
			t.Fatalf("round %d had %d winners and left %q: %v", round, winners.Load(), data, err)
		}
		previous = tag
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	leftover := filepath.Join(dir, ".tmp-123")
	must.Do(os.WriteFile(leftover, []byte("personal data"), 0o600))
	testStore(t, must.Get(archive.OpenFolder(dir)))
	if _, err := os.Stat(leftover); err == nil {
		t.Error("a crash's half-written file was kept")
	}
}

// unconditional turns the real server into one that ignores a condition.
type unconditional string

func (header unconditional) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusPreconditionFailed && r.Header.Get(string(header)) != "" {
		response.StatusCode = http.StatusOK
	}
	return response, err
}

// starting turns the real server into one that has yet to read its settings, and
// so puts its buckets in the default region.
type starting struct{ asked atomic.Bool }

func (s *starting) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Query().Has("location") && !s.asked.Swap(true) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("<LocationConstraint/>")), Request: r}, nil
	}
	return http.DefaultTransport.RoundTrip(r)
}

func TestS3(t *testing.T) {
	server := archivetest.StartS3(t)
	open := func(edit func(*archive.S3Options)) archive.Store {
		opts := server
		edit(&opts)
		return must.Get(archive.OpenS3(opts))
	}
	testStore(t, open(func(*archive.S3Options) {}))

	w, store := newWorld(t), open(func(o *archive.S3Options) { o.Prefix = "/team/default/" })
	testRacingControls(t, w, store)
	w.Archiver = newArchiver(store, w.Config())
	must.Get(w.Archiver.Erase(t.Context(), "acct_p2", false))
	if result := verify(t, w, w.Export(archive.Selection{})); result.Entries != 60 || result.AbsentAttachments != 2 {
		t.Errorf("%+v", result)
	}

	early := new(starting)
	store = open(func(o *archive.S3Options) { o.Prefix, o.Transport = "early", early })
	if err := newArchiver(store, newWorld(t).Config()).Sync(t.Context()); err != nil || !early.asked.Load() {
		t.Errorf("a server that first named the wrong region: %v", err)
	}

	for _, tc := range []struct {
		want string
		edit func(*archive.S3Options)
	}{
		{"bucket does not exist", func(o *archive.S3Options) { o.Bucket = "mistyped" }},
		{"signature", func(o *archive.S3Options) {
			o.Keys = func() (string, string, error) { return archivetest.S3User, "wrong-password", nil }
		}},
		{"ignores If-Match or If-None-Match", func(o *archive.S3Options) { o.Transport = unconditional("If-Match") }},
		{"ignores If-Match or If-None-Match", func(o *archive.S3Options) { o.Transport = unconditional("If-None-Match") }},
	} {
		err := newArchiver(open(tc.edit), newWorld(t).Config()).Sync(t.Context())
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("want %q, got %v", tc.want, err)
		}
	}
}
