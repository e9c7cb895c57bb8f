// Makes one transfer with Airwallex's Node SDK.
import { randomUUID } from "node:crypto";
import { Airwallex, ApiError } from "@airwallex/node-sdk";
import { dollars, drive } from "./driver.js";

await drive(
  async ({ baseUrl, payoutId, cents, key }) => {
    // The SDK has no setting for its base URL.
    class LocalAirwallex extends Airwallex {
      /** @returns {string} */
      get basePath() {
        return baseUrl;
      }
    }
    const client = new LocalAirwallex({
      clientId: "placeholder",
      apiKey: "placeholder",
      env: "demo",
      enableTelemetry: false,
    });
    const transfer = await client.payouts.transfers.createTransfer({
      request_id: key ?? randomUUID(),
      beneficiary_id: "beneficiary_seller",
      transfer_amount: dollars(cents),
      transfer_currency: "USD",
      source_currency: "USD",
      transfer_method: "LOCAL",
      reason: "goods_purchased",
      reference: payoutId,
      metadata: { payout_id: payoutId },
    });
    return transfer.id;
  },
  (error) => {
    if (!(error instanceof ApiError) || error.status === undefined) return {};
    return { status: error.status, code: error.data?.code };
  },
);
