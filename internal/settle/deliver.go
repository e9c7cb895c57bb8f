package settle

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider"
)

// Deliver makes a stored send's call once, and says how it ended.
func Deliver(ctx context.Context, send *Send, sendBy time.Time) *Ending {
	reply, err := send.Rail.Send(ctx, send.Call, send.ProviderKey, sendBy)
	end := &Ending{Reply: reply, Err: err}
	switch {
	case errors.Is(err, provider.ErrNotSent):
		end.Result = payout.NotSent
	case err != nil:
		end.Result = payout.NoReply
	default:
		end.Report = send.Call.Classify(reply)
	}
	return end
}
