package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator/login"
	"github.com/payonce/payonce/internal/operator/notify"
)

// checkConsole opens what control opens to reach people, and refuses to start without.
func (e *exam) checkConsole(ctx context.Context) {
	console, webhook := e.config.Console, &e.config.Approvals.Webhook
	if !console.TLS.IsZero() {
		e.run("console", func() string {
			if _, err := console.TLS.Config(); err != nil {
				e.problem("correct console.tls.cert_file and key_file", "console.%v", err)
			}
			e.secretFile(console.TLS.KeyFile)
			return "its certificate loads"
		})
	}
	if console.OIDC.Issuer != "" {
		e.run("sign-on", func() string { return e.signOn(ctx) })
	}
	if webhook.Enabled() {
		e.run("webhook", func() string {
			_, err := notify.New(webhook, new(ledger.Ledger), nil, nil)
			e.failed(err)
			e.secretFile(webhook.Secret.File)
			e.secretFile(webhook.URLSecret.File)
			return "its address and secret are usable; nothing was posted"
		})
	}
}

func (e *exam) signOn(ctx context.Context) string {
	settings := e.config.Console.OIDC
	e.secretFile(settings.ClientSecret.File)
	guard, err := login.New(e.config.Console, slog.New(slog.DiscardHandler), time.Now)
	if err != nil {
		e.failed(fmt.Errorf("console.%w", err))
		return ""
	}
	if err := guard.Discover(ctx); err != nil {
		e.problem("set console.oidc.issuer to exactly the name that the identity provider publishes, and let control reach it",
			"nobody can sign in: %.500v", err)
	}
	return settings.Issuer + " answers under that name; only a sign-in tries the client's id and secret"
}
