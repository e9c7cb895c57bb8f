package payout

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and so win.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "3000")
	os.Exit(m.Run())
}

// A world is one payout, a provider, and the messages between them.
type world struct {
	record   *Record
	terms    Terms
	now      Instant
	showKeys bool

	requests []sent // on their way
	replies  []Outcome
	lookups  []lookup
	items    []Item // the provider's own truth
	made     map[string]Instant
	saved    map[string]bool // keys under which it has saved a refusal
}

func newWorld() *world {
	return &world{record: NewRecord("payout/1", "1"), terms: terms, now: start, made: map[string]Instant{}, saved: map[string]bool{}}
}

type sent struct {
	Outcome
	key string
	at  Instant
}

type lookup struct {
	generation, attempts int
	items                []Item
}

func take[T any](t *rapid.T, from *[]T) T {
	if len(*from) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(*from)-1).Draw(t, "which")
	v := (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	return v
}

func (w *world) call(t *rapid.T) {
	call := aCall()
	call.Key = rapid.SampledFrom([]string{"k1", "k1", "k2"}).Draw(t, "key")
	call.Args = Hash(rapid.SampledFrom([]string{"a", "a", "b"}).Draw(t, "args"))
	r := w.record
	now := w.now.Add(-rapid.SampledFrom([]time.Duration{0, 3 * time.Second}).Draw(t, "lag"))
	if r.Age(now); !r.Admit(call, w.terms, now).Sends() {
		return
	}
	id := SendID(r.Attempts + 1)
	r.Send(call, fmt.Sprint("pk", r.NextGeneration()), id, w.terms, now)
	w.requests = append(w.requests, sent{Outcome{Generation: r.Generation(), Send: id}, r.Issue.ProviderKey, w.now})
}

func (w *world) arrive(t *rapid.T) {
	request := take(t, &w.requests)
	o := request.Outcome
	made, known := w.made[request.key]
	fates := []Status{StatusPaid, StatusPending, StatusFailed, "refused", "duplicate", "not_sent", "unclear", "saved"}
	switch fate := rapid.SampledFrom(fates).Draw(t, "fate"); {
	case w.saved[request.key] || fate == "saved" && !known:
		o.Result, o.Replayed, w.saved[request.key] = Refused, w.saved[request.key], true
	case fate == "saved":
		o.Result = Refused
	case slices.Contains([]Result{Refused, Duplicate, NotSent, Unclear}, Result(fate)):
		o.Result = Result(fate)
	case known && w.now.Sub(made) < w.terms.KeyCheckedFor:
		item := w.items[slices.IndexFunc(w.items, func(i Item) bool { return i.Key == request.key })]
		o.Result, o.Item = Answered, &item
	default:
		item := Item{Key: request.key, Reference: fmt.Sprint("p", len(w.items)), Status: fate}
		w.items, w.made[request.key] = append(w.items, item), w.now
		o.Result, o.Item = Answered, &item
	}
	w.replies = append(w.replies, o)
}

func (w *world) look(t *rapid.T) {
	if w.record.Issue == nil {
		t.Skip()
	}
	// A stale listing misses the newest items.
	items := slices.Clone(w.items[:rapid.IntRange(0, len(w.items)).Draw(t, "visible")])
	for i := range items {
		if !w.showKeys {
			items[i].Key = ""
		}
	}
	w.lookups = append(w.lookups, lookup{w.record.Generation(), w.record.Attempts, items})
}

func (w *world) wait(t *rapid.T) {
	w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Minute, time.Hour, 12 * time.Hour}).Draw(t, "time"))
	// The rules assume that no request is delayed beyond the margin.
	w.requests = slices.DeleteFunc(w.requests, func(s sent) bool { return w.now.Sub(s.at) > 10*time.Minute })
	free := w.record.State.Free()
	if w.record.Age(w.now); w.record.State.Free() && !free {
		t.Fatal("time freed the payout")
	}
}

// assertInvariants holds a record to what the comments on its fields promise.
func assertInvariants(t *rapid.T, r *Record) {
	switch issue := r.Issue; {
	case issue == nil:
		if !r.State.Free() {
			t.Fatalf("it is %s, and has no issue", r.State)
		}
	case r.State == InFlight && !issue.KeySpent && !r.Awaits(SendID(r.Attempts)):
		t.Fatalf("send %d is under way, and the open ones are %v", r.Attempts, issue.Open)
	case issue.ResendUntil > issue.ReconcileAt:
		t.Fatalf("resends end at %d, after it needs a person at %d", issue.ResendUntil, issue.ReconcileAt)
	case (issue.Cause != "") != (r.State == NeedsReconciliation):
		t.Fatalf("it is %s, with the cause %q", r.State, issue.Cause)
	case r.State.Free() && len(issue.Strays) > 0 || len(issue.Strays) > maxDuplicates+1 || len(r.Duplicates) > maxDuplicates:
		t.Fatalf("it is %s, with the strays %q and %d duplicates", r.State, issue.Strays, len(r.Duplicates))
	}
}

func TestNoOrderOfEventsPaysTwice(t *testing.T) {
	reissues := 0
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		w.showKeys, w.terms.Adopt = rapid.Bool().Draw(t, "showKeys"), rapid.Bool().Draw(t, "adopt")
		w.terms.KeyCheckedFor = rapid.SampledFrom([]time.Duration{0, 24 * time.Hour}).Draw(t, "retention")
		t.Repeat(map[string]func(*rapid.T){
			"call": w.call, "arrive": w.arrive, "look": w.look, "wait": w.wait,
			"reply":      func(t *rapid.T) { w.record.Conclude(take(t, &w.replies), w.terms, w.now) },
			"lose reply": func(t *rapid.T) { take(t, &w.replies) },
			"time out": func(t *rapid.T) {
				o := take(t, &w.replies)
				w.record.Conclude(Outcome{Generation: o.Generation, Send: o.Send, Result: NoReply}, w.terms, w.now)
			},
			"learn": func(t *rapid.T) {
				l := take(t, &w.lookups)
				w.record.Observe(l.generation, l.attempts, l.items, w.terms, w.now)
			},
			"return": func(t *rapid.T) {
				if len(w.items) == 0 {
					t.Skip()
				}
				w.items[len(w.items)-1].Status = StatusFailed
			},
			"": func(t *rapid.T) {
				assertInvariants(t, w.record)
				live := slices.DeleteFunc(slices.Clone(w.items), func(i Item) bool { return !i.Live() })
				if len(live) > 1 || len(live) == 1 && w.record.State.Free() {
					t.Fatalf("the payout is %s, and the provider holds %+v", w.record.State, live)
				}
			},
		})
		reissues += w.record.Generation()
	})
	if reissues == 0 {
		t.Error("no run reached a second generation, so the rules were not put to the test")
	}
}

func TestNormalizingTwiceChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id, caseSensitive := rapid.String().Draw(t, "id"), rapid.Bool().Draw(t, "caseSensitive")
		if once := Normalize(id, caseSensitive); Normalize(once, caseSensitive) != once {
			t.Fatalf("%+q became %+q and then %+q", id, once, Normalize(once, caseSensitive))
		}
	})
}
