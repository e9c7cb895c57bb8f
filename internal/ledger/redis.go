package ledger

import (
	"context"
	"errors"
)

var errNoRedis = errors.New("this build has no Redis ledger: use a file: URL")

func openRedis(context.Context, Options) (Ledger, error) { return nil, errNoRedis }

func createRedis(context.Context, Options, string) error { return errNoRedis }
