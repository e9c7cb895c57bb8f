// Makes one transfer with Stripe's Node SDK.
import { URL } from "node:url";
import Stripe from "stripe";
import { drive } from "./driver.js";

await drive(
  async ({ baseUrl, payoutId, cents, key }) => {
    const url = new URL(baseUrl);
    const stripe = new Stripe("sk_test_placeholder", {
      protocol: url.protocol === "http:" ? "http" : "https",
      host: url.hostname,
      port: url.port,
      telemetry: false,
    });
    const transfer = await stripe.transfers.create(
      { amount: cents, currency: "usd", destination: "acct_seller", metadata: { payout_id: payoutId } },
      key ? { idempotencyKey: key } : undefined,
    );
    return transfer.id;
  },
  (error) => (error instanceof Stripe.errors.StripeError ? { status: error.statusCode, code: error.code } : {}),
);
