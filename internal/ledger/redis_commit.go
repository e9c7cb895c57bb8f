package ledger

import (
	"context"
	"encoding/binary"
	"fmt"
)

// firstExtraKey is the number in Lua's KEYS of the first index or counter.
const firstExtraKey = 4

func (l *redisLedger) Commit(ctx context.Context, txn *Txn) (Version, error) {
	return l.queue.commit(ctx, txn)
}

// storeBatch sends one script call for all. It serves many callers, so it
// follows the context of none.
func (l *redisLedger) storeBatch(batch []*pending) error {
	if l.distrusted.Swap(false) {
		l.committer.close()
		l.committer = nil
	}
	if l.committer == nil {
		if _, err := l.checkOn(context.Background(), &l.committer); err != nil {
			return err
		}
	}
	if batch = stillWanted(batch); len(batch) == 0 {
		return nil
	}
	l.batches++
	a, err := l.doOn(context.Background(), &l.committer, l.commitCall(batch))
	if err != nil {
		return err
	}
	l.known.acknowledge(l.batches, a)
	for i := range a.body {
		refusal := item[[]any](a.body, i)
		p := batch[item[int64](refusal, 0)]
		p.err = refusalOf(p.txn, item[string](refusal, 1), refusal[2:])
	}
	return nil
}

func refusalOf(txn *Txn, kind string, details []any) error {
	switch kind {
	case "conflict":
		conflict := &Conflict{}
		for i := 0; i < len(details); i += 2 {
			key := txn.Expect[item[int64](details, i)].Key
			conflict.Current = append(conflict.Current, decodeRecord(key, []byte(item[string](details, i+1))))
		}
		return conflict
	case "limit":
		return &OverLimit{Counter: txn.Charges[item[int64](details, 0)].Counter}
	}
	return fmt.Errorf("key %q in Redis has the wrong type: %s", item[string](details, 0), cures["WRONGTYPE"])
}

// keyTable numbers the indexes and counters of a batch.
type keyTable struct {
	keys    []string
	numbers map[string]int
}

func (t *keyTable) number(key string) int {
	if t.numbers[key] == 0 {
		t.numbers[key] = firstExtraKey + len(t.keys)
		t.keys = append(t.keys, key)
	}
	return t.numbers[key]
}

// commitCall lays a batch out for commit.lua: first the fields of all the
// expectations, for one HMGET, and then each transaction.
func (l *redisLedger) commitCall(batch []*pending) *call {
	var expected, txns []any
	table, size := &keyTable{numbers: map[string]int{}}, 0
	for _, p := range batch {
		versions := make([]byte, 0, versionBytes*len(p.txn.Expect))
		for _, e := range p.txn.Expect {
			expected = append(expected, recordField(e.Key))
			versions = binary.BigEndian.AppendUint64(versions, uint64(e.Version))
		}
		txns = l.appendChanges(append(txns, versions), p, table)
		size += p.size
	}
	head := []any{l.batches, len(batch), len(expected)}
	c := l.newCall(commitScript, table.keys, len(head)+len(expected)+len(txns))
	c.args, c.size = append(append(append(c.args, head...), expected...), txns...), size
	return c.durably()
}

func (l *redisLedger) appendChanges(args []any, p *pending, table *keyTable) []any {
	txn := p.txn
	args = append(args, len(txn.Writes), len(txn.Index), len(txn.Charges), len(txn.Entries))
	for _, w := range txn.Writes {
		var stored any = ""
		if w.Value != nil {
			stored = encodeRecord(p.version, w.Value)
		}
		args = append(args, recordField(w.Key), stored)
	}
	for _, placement := range txn.Index {
		var score any = ""
		if !placement.Remove {
			score = placement.Score
		}
		args = append(args, table.number(l.indexKey(placement.Index)), placement.Member, score)
	}
	for _, c := range txn.Charges {
		args = append(args, table.number(l.prefix+"counter:"+c.Counter), c.Bucket, c.Oldest, c.Amount, c.Limit)
	}
	for _, entry := range txn.Entries {
		args = append(args, entry)
	}
	return args
}
