package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/lab/standin/paypal"
)

const batchRuns = 5

// batch times whole PayPal batches: each item's decision, the send, and each
// item's outcome.
func (l *lab) batch(ctx context.Context, _ []string) error {
	provider := fmt.Sprintf("url: %q, profile: paypal", l.serve(paypal.New(paypal.Options{})))
	s, err := l.startStack(ctx, stackSpec{door: config.DoorBuiltin, provider: provider})
	if err != nil {
		return err
	}
	client, sizes := httpClient(s.config.Providers["bank"].Listen), []int{1500, 15_000}
	times := map[int][]time.Duration{}
	var serial int64
	for range batchRuns {
		for _, size := range sizes {
			items := make([]string, size)
			for i := range items {
				serial++
				p := unique(serial)
				items[i] = fmt.Sprintf(`{"sender_item_id":%q,"receiver":"%s@example.com","amount":{"value":"12.50","currency":"USD"}}`, p.id, p.recipient)
			}
			body := fmt.Sprintf(`{"sender_batch_header":{"sender_batch_id":"b%d","recipient_type":"EMAIL"},"items":[%s]}`, serial, strings.Join(items, ","))
			started := time.Now()
			if err := postBody(ctx, client, "/v1/payments/payouts", body, "Authorization", "Bearer placeholder"); err != nil {
				return err
			}
			times[size] = append(times[size], time.Since(started))
		}
	}
	small, large := quantile(times[sizes[0]], 0.5), quantile(times[sizes[1]], 0.5)
	fmt.Printf("median of %d: 1,500 items %s, 15,000 items %s, ratio %.1f; peak memory %.0f MB\n",
		batchRuns, small.Round(time.Millisecond), large.Round(time.Millisecond), float64(large)/float64(small), peakMB(s.pid))
	return nil
}
