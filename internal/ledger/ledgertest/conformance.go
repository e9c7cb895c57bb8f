package ledgertest

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/payonce/payonce/internal/ledger"
)

// Conformance tests the contract of ledger.Ledger. open returns a new, empty
// ledger for each case.
func Conformance(t *testing.T, open func(t *testing.T) ledger.Ledger) {
	t.Helper()
	for name, test := range map[string]func(suite){
		"records":                      suite.records,
		"a conflict changes nothing":   suite.conflict,
		"any bytes":                    suite.anyBytes,
		"scan":                         suite.scan,
		"indexes":                      suite.indexes,
		"counters":                     suite.counters,
		"log":                          suite.log,
		"refused input":                suite.refusedInput,
		"lost":                         suite.lost,
		"racing commits have a winner": suite.race,
		"racing charges keep a limit":  suite.racingCharges,
		"a large transaction":          suite.large,
	} {
		t.Run(name, func(t *testing.T) { test(suite{t, t.Context(), open(t)}) })
	}
}

type suite struct {
	*testing.T
	ctx context.Context
	l   ledger.Ledger
}

// Put returns a transaction that writes one record and logs its value.
func Put(key, value string) *ledger.Txn {
	return &ledger.Txn{Writes: []ledger.Write{{Key: key, Value: []byte(value)}}, Entries: [][]byte{[]byte(value)}}
}

// Swap is Put, if the record is at this version.
func Swap(key string, version ledger.Version, value string) *ledger.Txn {
	txn := Put(key, value)
	txn.Expect = []ledger.Expectation{{Key: key, Version: version}}
	return txn
}

func (s suite) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) equal(got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Fatalf("(-want +got):\n%s", diff)
	}
}

func (s suite) commit(txn *ledger.Txn) ledger.Version {
	s.Helper()
	version, err := s.l.Commit(s.ctx, txn)
	s.ok(err)
	return version
}

func (s suite) read(keys ...string) []ledger.Record {
	s.Helper()
	records, err := s.l.Read(s.ctx, keys...)
	s.ok(err)
	return records
}

func (s suite) ranked(index string, maxScore int64, offset, limit int) []ledger.Ranked {
	s.Helper()
	members, err := s.l.Range(s.ctx, index, maxScore, offset, limit)
	s.ok(err)
	return members
}

func (s suite) count(index string) int {
	s.Helper()
	count, err := s.l.Count(s.ctx, index)
	s.ok(err)
	return int(count)
}

func (s suite) entries(from int64, limit int) []string {
	s.Helper()
	entries, err := s.l.Entries(s.ctx, from, limit)
	s.ok(err)
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = string(entry)
	}
	return texts
}

func record(key string, version ledger.Version, value string) ledger.Record {
	return ledger.Record{Key: key, Version: version, Value: []byte(value)}
}

func (s suite) records() {
	s.equal(s.read(), []ledger.Record{})
	first := s.commit(Swap("a", ledger.Absent, "1"))
	s.equal(s.read("b", "a"), []ledger.Record{{Key: "b"}, record("a", first, "1")})

	txn := Swap("a", first, "overwritten")
	txn.Writes = append(txn.Writes, ledger.Write{Key: "a", Value: []byte("2")}, ledger.Write{Key: "empty", Value: []byte{}})
	second := s.commit(txn)
	s.equal(second != first && first != ledger.Absent, true)
	s.equal(s.read("a", "empty"), []ledger.Record{record("a", second, "2"), record("empty", second, "")})
	s.equal(s.read("empty")[0].Value != nil, true)

	s.commit(&ledger.Txn{Writes: []ledger.Write{{Key: "a"}, {Key: "never written"}}})
	s.equal(s.read("a"), []ledger.Record{{Key: "a"}})
	s.commit(Swap("a", ledger.Absent, "3"))
	s.commit(&ledger.Txn{})
}

func (s suite) conflict() {
	a, b := s.commit(Put("a", "1")), s.commit(Put("b", "2"))
	txn := Put("c", "3")
	txn.Expect = []ledger.Expectation{{Key: "a"}, {Key: "b", Version: b}, {Key: "c", Version: a}}
	txn.Index = []ledger.Placement{{Index: "i", Member: "m"}}
	txn.Charges = []ledger.Charge{{Counter: "n", Amount: 1, Limit: 1}, {Counter: "over", Amount: 2, Limit: 1}}
	_, err := s.l.Commit(s.ctx, txn)
	s.equal(err, &ledger.Conflict{Current: []ledger.Record{record("a", a, "1"), {Key: "c"}}})

	txn.Expect = nil
	_, err = s.l.Commit(s.ctx, txn)
	s.equal(err, &ledger.OverLimit{Counter: "over"})

	s.equal(s.read("c"), []ledger.Record{{Key: "c"}})
	s.equal(s.count("i"), 0)
	s.equal(s.entries(0, 10), []string{"1", "2"})
	s.commit(&ledger.Txn{Charges: txn.Charges[:1]})
}

func (s suite) anyBytes() {
	for _, name := range []string{"", "id", "lost", "size", "\x00\xff\r\n", "{x}", "*", "?", "[a-z]", `\`, "é", strings.Repeat("k", ledger.MaxNameBytes)} {
		txn := Swap(name, ledger.Absent, name)
		txn.Index = []ledger.Placement{{Index: name, Member: name, Score: 1}}
		txn.Charges = []ledger.Charge{{Counter: name, Amount: 1, Limit: 1}}
		want := []ledger.Record{record(name, s.commit(txn), name)}
		s.equal(s.read(name), want)
		s.equal(s.ranked(name, 1, 0, 5), []ledger.Ranked{{Member: name, Score: 1}})
		s.equal(s.entries(s.l.Status().LogSize-1, 5), []string{name})

		var found []ledger.Record
		s.ok(s.l.Scan(s.ctx, name, func(r ledger.Record) error { found = append(found, r); return nil }))
		s.equal(found, want)
	}
}

func (s suite) indexes() {
	s.equal(s.ranked("i", 0, 0, 10), []ledger.Ranked{})
	s.commit(&ledger.Txn{Index: []ledger.Placement{
		{Index: "i", Member: "b", Score: 5},
		{Index: "i", Member: "a", Score: 5},
		{Index: "i", Member: "low", Score: -ledger.MaxNumber},
		{Index: "i", Member: "high", Score: ledger.MaxNumber},
		{Index: "i", Member: "moved", Score: 1},
		{Index: "i", Member: "gone", Score: 2},
		{Index: "other", Member: "a"},
	}})
	s.commit(&ledger.Txn{Index: []ledger.Placement{
		{Index: "i", Member: "moved", Remove: true},
		{Index: "i", Member: "moved", Score: 6},
		{Index: "i", Member: "gone", Score: 3},
		{Index: "i", Member: "gone", Remove: true},
		{Index: "none", Member: "x", Remove: true},
	}})
	all := []ledger.Ranked{
		{Member: "low", Score: -ledger.MaxNumber},
		{Member: "a", Score: 5},
		{Member: "b", Score: 5},
		{Member: "moved", Score: 6},
		{Member: "high", Score: ledger.MaxNumber},
	}
	s.equal(s.ranked("i", math.MaxInt64, 0, math.MaxInt), all)
	s.equal(s.ranked("i", 5, 0, 10), all[:3])
	s.equal(s.ranked("i", 6, 1, 2), all[1:3])
	s.equal(s.ranked("i", 6, 9, 2), all[:0])
	s.equal(s.ranked("i", 6, 0, 0), all[:0])
	s.equal(s.ranked("i", 6, 0, -1), all[:0])
	s.equal([]int{s.count("i"), s.count("other"), s.count("none")}, []int{5, 1, 0})
}

func (s suite) counters() {
	charge := func(bucket, oldest, amount, limit int64) ledger.Charge {
		return ledger.Charge{Counter: "n", Bucket: bucket, Oldest: oldest, Amount: amount, Limit: limit}
	}
	fits := func(want bool, charges ...ledger.Charge) {
		s.Helper()
		_, err := s.l.Commit(s.ctx, &ledger.Txn{Charges: charges})
		if want {
			s.ok(err)
		} else {
			s.equal(err, &ledger.OverLimit{Counter: "n"})
		}
	}
	fits(true, charge(1, 0, 60, 100))
	fits(false, charge(2, 0, 20, 100), charge(2, 0, 21, 100))
	fits(true, charge(2, 0, 40, 100))
	fits(false, charge(3, 2, 61, 100)) // a refusal drops no bucket
	fits(false, charge(3, 0, 1, 100))
	fits(true, charge(2, 0, -500, 0)) // empties bucket 2 and no more
	fits(false, charge(3, 0, 41, 100))
	fits(true, charge(3, 2, 100, 100)) // drops bucket 1
	fits(true, charge(3, 0, 1, 101))
	fits(true, charge(9, 9, ledger.MaxNumber-1, ledger.MaxNumber))
	fits(true, charge(9, 9, 1, ledger.MaxNumber))
	fits(false, charge(9, 9, 1, ledger.MaxNumber))
}

func (s suite) log() {
	s.commit(&ledger.Txn{Entries: [][]byte{[]byte("0"), []byte("1"), []byte("2")}})
	s.commit(Put("a", "3"))
	s.equal(s.entries(1, 2), []string{"1", "2"})
	s.equal(s.entries(0, 0), []string{})
	s.equal(s.entries(4, 2), []string{})
	s.equal(s.entries(99, 2), []string{})
	s.ok(s.l.Trim(s.ctx, 2))
	s.ok(s.l.Trim(s.ctx, 1))
	s.equal(s.l.Trim(s.ctx, 5) != nil, true)
	s.equal(s.entries(2, math.MaxInt), []string{"2", "3"})
	_, err := s.l.Entries(s.ctx, 1, 1)
	s.equal(errors.Is(err, ledger.ErrTrimmed), true)
	s.ok(s.l.Trim(s.ctx, 4))
	s.commit(Put("a", "4"))
	s.equal(s.entries(4, 9), []string{"4"})

	want := ledger.Status{ID: s.l.Status().ID, Epoch: 1, LogStart: 4, LogSize: 5}
	s.equal(s.l.Status(), want)
	status, err := s.l.Check(s.ctx)
	s.ok(err)
	s.equal(status, want)
	s.equal(want.ID != "", true)
	s.equal(time.Since(s.l.Now()).Abs() < time.Minute, true)
}

func (s suite) refusedInput() {
	cancelled, cancel := context.WithCancel(s.ctx)
	cancel()
	_, err := s.l.Commit(cancelled, Put("a", "1"))
	s.equal(errors.Is(err, context.Canceled), true)
	for _, txn := range []*ledger.Txn{
		Put(strings.Repeat("k", ledger.MaxNameBytes+1), "1"),
		{Index: []ledger.Placement{{Index: "i", Score: ledger.MaxNumber + 1}}},
		{Charges: []ledger.Charge{{Counter: "n", Amount: 1, Limit: ledger.MaxNumber + 1}}},
	} {
		_, err := s.l.Commit(s.ctx, txn)
		s.equal(err != nil, true)
	}
	s.commit(Swap("a", ledger.Absent, "2"))
	s.equal(s.entries(0, 9), []string{"2"})
}

func (s suite) lost() {
	s.ok(s.l.MarkLost(s.ctx, "the first cause"))
	s.ok(s.l.MarkLost(s.ctx, "a later cause"))
	_, commitErr := s.l.Commit(s.ctx, Put("a", "1"))
	_, checkErr := s.l.Check(s.ctx)
	_, readErr := s.l.Read(s.ctx, "a")
	_, entriesErr := s.l.Entries(s.ctx, 0, 1)
	for _, err := range []error{commitErr, checkErr, readErr, entriesErr, s.l.Trim(s.ctx, 0)} {
		if !errors.Is(err, ledger.ErrLost) || !strings.Contains(err.Error(), "the first cause") {
			s.Errorf("got %v, want ErrLost with the first cause", err)
		}
	}
}
