// The command line and the output that the drivers share.
import process from "node:process";

/**
 * @typedef {{baseUrl: string, payoutId: string, cents: number, key: string | undefined}} Call
 * @typedef {{status?: number, code?: string, message?: string}} Failure
 */

/**
 * Makes one call, and prints the result as a line of JSON.
 * @param {(call: Call) => Promise<string | undefined>} pay returns the provider's reference
 * @param {(error: Error) => Failure} describe reads the SDK's error
 * @returns {Promise<void>}
 */
export async function drive(pay, describe) {
  const [baseUrl, payoutId, cents, key] = process.argv.slice(2);
  if (!/^\d+$/.test(cents ?? "")) {
    process.stderr.write("usage: node DRIVER BASE_URL PAYOUT_ID CENTS [KEY]\n");
    process.exit(2);
  }
  let result;
  try {
    result = { ok: true, reference: await pay({ baseUrl, payoutId, cents: Number(cents), key }) };
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    result = { ok: false, class: error.constructor.name, message: error.message, ...describe(error) };
  }
  // Airwallex's SDK leaves a 20-minute timer running.
  process.stdout.write(JSON.stringify(result) + "\n", () => process.exit(0));
}

/**
 * @param {number} cents
 * @returns {string}
 */
export function dollars(cents) {
  const digits = String(cents).padStart(3, "0");
  return `${digits.slice(0, -2)}.${digits.slice(-2)}`;
}
