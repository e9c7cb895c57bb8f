package counts

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts/reconcile"
	"github.com/payonce/payonce/internal/payout"
)

const (
	findingsPerPage = 1000
	// MaxFindings bounds what the ledger keeps of each class of a count's findings.
	MaxFindings = 100 * findingsPerPage
)

// A findingsPage is findings of one class, without their recipients, which
// must stay erasable.
type findingsPage struct {
	Count  payout.Instant `cbor:"1,keyasint"` // when the count was made
	Packed []byte         `cbor:"2,keyasint"` // JSON, in gzip
}

func findingsKey(report *reconcile.Report, class reconcile.Class, page int) string {
	return fmt.Sprintf("findings/%s/%s/%s/%d", report.Provider, report.Kind, class, page)
}

// A findingsKeeper packs a count's findings as they come.
type findingsKeeper struct {
	open   map[reconcile.Class][]reconcile.Finding
	packed map[reconcile.Class][][]byte
}

// keepingFindings makes a job tell a new keeper of its findings too.
func keepingFindings(job *reconcile.Job) *findingsKeeper {
	k, found := &findingsKeeper{map[reconcile.Class][]reconcile.Finding{}, map[reconcile.Class][][]byte{}}, job.Found
	job.Found = func(f *reconcile.Finding) error {
		if err := k.add(*f); err != nil || found == nil {
			return err
		}
		return found(f)
	}
	return k
}

func (k *findingsKeeper) add(f reconcile.Finding) error {
	if len(k.packed[f.Class])*findingsPerPage >= MaxFindings {
		return nil
	}
	f.Recipient, f.Effects = "", slices.Clone(f.Effects)
	for i := range f.Effects {
		f.Effects[i].Recipient = ""
	}
	if k.open[f.Class] = append(k.open[f.Class], f); len(k.open[f.Class]) < findingsPerPage {
		return nil
	}
	return k.pack(f.Class)
}

func (k *findingsKeeper) pack(class reconcile.Class) error {
	if len(k.open[class]) == 0 {
		return nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if err := json.NewEncoder(w).Encode(k.open[class]); err != nil {
		return err
	}
	err := w.Close()
	k.packed[class], k.open[class] = append(k.packed[class], packed.Bytes()), nil
	return err
}

// keepFindings stores a count's findings in place of the last one's, a page to a commit.
func (svc *Service) keepFindings(ctx context.Context, report *reconcile.Report, k *findingsKeeper) error {
	for _, class := range reconcile.Classes {
		if err := k.pack(class); err != nil {
			return err
		}
		for page, more := 0, true; more; page++ {
			key := findingsKey(report, class, page)
			err := svc.ledger.Update(ctx, func(tx *ledger.Tx) error {
				if more = page < len(k.packed[class]); more {
					tx.Put(key, findingsPage{payout.At(report.At), k.packed[class][page]})
					return nil
				}
				tx.Fetch(key)
				if more = tx.Get(key, new(findingsPage)); more {
					tx.Delete(key)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Get returns the latest reconciliation of a provider and kind. If at is not
// zero, it must still be the one that was made then.
func (svc *Service) Get(ctx context.Context, actor operator.Actor, provider, kind string, at time.Time) (*reconcile.Report, error) {
	if err := actor.Need(operator.Viewer); err != nil {
		return nil, err
	}
	switch reports, err := svc.latest(ctx, subject{provider, kind}); {
	case err != nil:
		return nil, err
	case len(reports) == 0:
		return nil, operator.Errorf(operator.NotFound, "the payments of the kind %.64q at %.64q have not been counted", kind, provider)
	case !at.IsZero() && payout.At(at) != payout.At(reports[0].At):
		return nil, operator.Stalef("since you looked, %s has counted again, so the findings are others now; look at the new count", reports[0].By)
	default:
		return reports[0], nil
	}
}

// Findings visits up to n findings of one class of a count, from the one with
// the number first on. They are numbered from 0, and hold no recipients.
func (svc *Service) Findings(ctx context.Context, actor operator.Actor, report *reconcile.Report, class reconcile.Class, first, n int, visit func(int, *reconcile.Finding) error) error {
	if err := actor.Need(operator.Viewer); err != nil {
		return err
	}
	if !slices.Contains(reconcile.Classes, class) || first < 0 {
		return operator.Errorf(operator.NotFound, "there is no such finding")
	}
	end := min(first+n, int(report.Counts[class]), MaxFindings)
	for number := first; number < end; {
		page, start := report.List(class), 0
		if end > len(page) {
			var err error
			if page, err = svc.readFindings(ctx, report, class, number/findingsPerPage); err != nil {
				return err
			}
			start = number - number%findingsPerPage
		}
		if number >= start+len(page) {
			return operator.Errorf(operator.Refused, "only the first %d findings of each sort were kept of this count; count again to see them all", len(report.List(class)))
		}
		for ; number < min(end, start+len(page)); number++ {
			if err := visit(number, &page[number-start]); err != nil {
				return err
			}
		}
	}
	return nil
}

// readFindings returns nothing if the page is gone, as after a rebuild, or is another count's.
func (svc *Service) readFindings(ctx context.Context, report *reconcile.Report, class reconcile.Class, number int) (findings []reconcile.Finding, _ error) {
	var page findingsPage
	found, err := svc.ledger.Read(ctx, findingsKey(report, class, number), &page)
	if !found || err != nil || page.Count != payout.At(report.At) {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(page.Packed))
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(r).Decode(&findings)
	return findings, err
}
