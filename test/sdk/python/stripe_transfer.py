"""Make one transfer with Stripe's Python SDK, and print the result as a line of JSON."""

import argparse
import json

import stripe


def pay(base_url: str, payout_id: str, cents: int, key: str | None) -> dict[str, object]:
    stripe.enable_telemetry = False
    client = stripe.StripeClient("sk_test_placeholder", base_addresses={"api": base_url})
    try:
        transfer = client.v1.transfers.create(
            {
                "amount": cents,
                "currency": "usd",
                "destination": "acct_seller",
                "metadata": {"payout_id": payout_id},
            },
            {"idempotency_key": key} if key else None,
        )
    except stripe.StripeError as error:
        return {
            "ok": False,
            "class": type(error).__name__,
            "status": error.http_status,
            "code": error.code,
            "message": error.user_message,
        }
    return {"ok": True, "reference": transfer.id}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("payout_id")
    parser.add_argument("cents", type=int)
    parser.add_argument("key", nargs="?")
    args = parser.parse_args()
    print(json.dumps(pay(args.base_url, args.payout_id, args.cents, args.key)))


if __name__ == "__main__":
    main()
