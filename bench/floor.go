package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/policy"
	"github.com/payonce/payonce/receipts"
)

// A floor shows what payonce's store, signer and policy engine cost without its
// rules. It runs the policy, and stores one record and one signed receipt before
// it allows. It stores the same again before it answers.
type floor struct {
	agent  string
	policy *policy.Policy
	ledger *ledger.Ledger
}

func serveFloor(ctx context.Context, cfg *config.Config) (err error) {
	f := &floor{agent: cfg.Agent}
	if f.policy, err = policy.Load(cfg.Policy, policy.Options{}); err != nil {
		return err
	}
	if f.ledger, err = openLedger(ctx, cfg); err != nil {
		return err
	}
	defer f.ledger.Store.Close() //nolint:errcheck // Each commit was durable.
	return (&skeleton{config: cfg, decide: f.decide, conclude: f.conclude}).serve(ctx)
}

func (f *floor) decide(ctx context.Context, body []byte) (id, receipt string, err error) {
	var call struct {
		Reference, Currency, Recipient string
		Amount                         int64
	}
	if err := json.Unmarshal(body, &call); err != nil {
		return "", "", err
	}
	verdict, err := f.policy.Eval(ctx, &policy.Input{
		Agent: f.agent, Action: "payout.create",
		Payout: &policy.Payout{AmountMinor: &call.Amount, Currency: call.Currency, Recipient: call.Recipient},
	})
	if err != nil || !verdict.Allow || len(verdict.Deny)+len(verdict.Escalate) > 0 {
		return "", "", errors.Join(err, errors.New("the policy did not allow"))
	}
	receipt, err = f.store(ctx, receipts.TypeDecision, call.Reference, body)
	return call.Reference, receipt, err
}

func (f *floor) conclude(ctx context.Context, id string, reply []byte) error {
	_, err := f.store(ctx, receipts.TypeOutcome, id, reply)
	return err
}

// store commits a body as a payout's record, and as the attachment of a receipt with the usual claims.
func (f *floor) store(ctx context.Context, receiptType receipts.Type, id string, body []byte) (receipt string, err error) {
	digest := f.policy.Digest()
	err = f.ledger.Update(ctx, func(tx *ledger.Tx) error {
		if receiptType == receipts.TypeDecision && tx.Get(id, new([]byte)) {
			return errors.New("the payout is locked")
		}
		tx.Put(id, body)
		receipt = tx.Sign(&receipts.Claims{
			Type: receiptType, Agent: f.agent, Provider: "bank", Action: "payout.create", Kind: "payout", PayoutID: id, Lock: id,
			Decision: receipts.Allow, BodySHA256: digest, ArgsSHA256: digest, PolicySHA256: digest,
		}, receipts.Attachment{Kind: receipts.KindInput, Data: body})
		return nil
	})
	return receipt, err
}
