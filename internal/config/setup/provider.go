package setup

import (
	"fmt"

	"github.com/payonce/payonce/internal/provider/profile"
)

// A Provider is what a set-up needs to know of a built-in provider, beside its profile.
type Provider struct {
	Name string
	// Live and Sandbox are its url or, for a Command, its env. Sandbox is empty where only the key decides.
	Live, Sandbox string
	Command, REST string // of a tool server
	// Secret and ClientID name environment variables.
	Secret, ClientID string
	// Naming says where an agent puts its own id for a payout.
	Naming string
}

var providers = map[string]Provider{
	"stripe": {Live: "https://api.stripe.com", Secret: "STRIPE_SECRET_KEY", Naming: "metadata[payout_id]"},
	"wise":   {Live: "https://api.wise.com", Sandbox: "https://api.wise-sandbox.com", Secret: "WISE_TOKEN", Naming: "the Payout-Id header"},
	"airwallex": {
		Live: "https://api.airwallex.com", Sandbox: "https://api-demo.airwallex.com",
		Secret: "AIRWALLEX_API_KEY", ClientID: "AIRWALLEX_CLIENT_ID", Naming: "metadata.payout_id",
	},
	"paypal": {
		Live: "https://api-m.paypal.com", Sandbox: "https://api-m.sandbox.paypal.com",
		Secret: "PAYPAL_SECRET", ClientID: "PAYPAL_CLIENT_ID", Naming: "each item's sender_item_id",
	},
	"increase": {Live: "https://api.increase.com", Sandbox: "https://sandbox.increase.com", Secret: "INCREASE_API_KEY", Naming: "the Payout-Id header"},
	"modern-treasury": {
		Live: "https://app.moderntreasury.com", Secret: "MODERN_TREASURY_API_KEY", ClientID: "MODERN_TREASURY_ORGANIZATION_ID", Naming: "metadata.payout_id",
	},
	"adyen": {
		Live: "https://balanceplatform-api-live.adyen.com", Sandbox: "https://balanceplatform-api-test.adyen.com",
		Secret: "ADYEN_API_KEY", Naming: "reference",
	},
	"stripe-mcp": {Live: "https://mcp.stripe.com", REST: "https://api.stripe.com", Secret: "STRIPE_SECRET_KEY"},
	"square-mcp": {
		Command: "[npx, square-mcp-server, start]", Live: `{PRODUCTION: "true"}`, Sandbox: `{SANDBOX: "true"}`, Secret: "SQUARE_ACCESS_TOKEN",
	},
	"paypal-mcp": {
		Command: `[npx, "@paypal/mcp", --tools=all]`, Live: "{PAYPAL_ENVIRONMENT: PRODUCTION}", Sandbox: "{PAYPAL_ENVIRONMENT: SANDBOX}",
		Secret: "PAYPAL_ACCESS_TOKEN",
	},
}

// Builtin returns the provider that has a built-in profile of this name.
func Builtin(name string) (Provider, error) {
	if _, err := profile.Builtin(name); err != nil {
		return Provider{}, err
	}
	p, known := providers[name]
	if p.Name = name; !known {
		return p, fmt.Errorf("init does not know the address of %s; write its set-up by hand", name)
	}
	return p, nil
}
