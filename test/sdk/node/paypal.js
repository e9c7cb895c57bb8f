// Sends a batch of one item with PayPal's Payouts SDK.
import { randomUUID } from "node:crypto";
import paypal from "@paypal/payouts-sdk";
import { dollars, drive } from "./driver.js";

await drive(
  async ({ baseUrl, payoutId, cents, key }) => {
    const environment = new paypal.core.PayPalEnvironment("placeholder", "placeholder", baseUrl, baseUrl);
    const request = new paypal.payouts.PayoutsPostRequest();
    request.requestBody({
      sender_batch_header: { sender_batch_id: key ?? randomUUID(), recipient_type: "EMAIL" },
      items: [
        {
          sender_item_id: payoutId,
          receiver: "seller@example.com",
          amount: { value: dollars(cents), currency: "USD" },
        },
      ],
    });
    const reply = await new paypal.core.PayPalHttpClient(environment).execute(request);
    return reply.result?.batch_header?.payout_batch_id;
  },
  (error) => {
    if (!("statusCode" in error)) return {};
    const status = Number(error.statusCode);
    try {
      // The SDK's message is the body of the reply.
      const body = JSON.parse(error.message);
      return { status, code: body.name, message: body.message ?? error.message };
    } catch {
      return { status };
    }
  },
);
