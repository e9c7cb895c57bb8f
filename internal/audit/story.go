package audit

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/receipts"
)

// The words of the report, for a reader who is not an engineer.

// Words describe a state.
type Words struct{ Name, Meaning, Tone string }

// StateWords returns the words for a state.
func StateWords(s payout.State) Words { return stateStories[s] }

const (
	toneGood  = "good"
	toneWarn  = "warn"
	toneStop  = "stop"
	tonePlain = "plain"
)

var stateStories = map[payout.State]Words{
	payout.New:                 {"Never sent", "No request for this payout was let through.", tonePlain},
	payout.AwaitingApproval:    {"Awaiting approval", "The payout is held until a person approves it.", toneWarn},
	payout.InFlight:            {"Being sent", "The request was let through, and no answer is recorded yet.", toneWarn},
	payout.Unknown:             {"Outcome unknown", "The payout may have been paid. Nothing that could pay it twice is let through.", toneWarn},
	payout.NeedsReconciliation: {"Needs reconciliation", "Only a person or the provider can tell whether it was paid. It is blocked until then.", toneWarn},
	payout.Pending:             {"Pending", "The provider has the payout and has not finished it.", toneWarn},
	payout.Paid:                {"Paid", "The payout is recorded as paid.", toneGood},
	payout.Failed:              {"Not paid", "The payout is recorded as failed, and may be issued again.", toneStop},
	payout.Reversed:            {"Reversed", "The payout was taken back on purpose.", tonePlain},
}

var decisionStories = map[payout.Reason]string{
	payout.ReasonNew:                 "The agent asked for the payout, and the request was let through",
	payout.ReasonSameKeyRetry:        "The same request was let through again, in a form that the provider pays only once",
	payout.ReasonReissue:             "The payout had failed, so a new request was let through",
	payout.ReasonReplayed:            "The agent asked again and got the stored answer; nothing was sent",
	payout.ReasonApprovalRequired:    "The request was held for a person's approval",
	payout.ReasonInFlight:            "Refused: an earlier request was still under way",
	payout.ReasonProviderDown:        "Refused: the provider was not working",
	payout.ReasonPolicy:              "Refused by the company's rules",
	payout.ReasonOutcomeUnknown:      "Refused: an earlier request may already have paid it",
	payout.ReasonNeedsReconciliation: "Refused: a person must first find out whether it was paid",
	payout.ReasonAlreadySent:         "Refused: the provider already had this payout",
	payout.ReasonArgumentsChanged:    "Refused: the details differed from those already sent",
	payout.ReasonReversed:            "Refused: the payout had been reversed",
	payout.ReasonKeyReused:           "Refused: the request's key belonged to another payout",
	payout.ReasonApprovalRejected:    "Refused: a person had rejected it",
	payout.ReasonOverBudget:          "Refused: it would have passed a budget",
	payout.ReasonHalted:              "Refused: payments were stopped",
}

var outcomeStories = map[payout.Result]string{
	payout.Answered:  "The provider answered",
	payout.Refused:   "The provider refused the request",
	payout.Duplicate: "The provider said that it had seen this request before",
	payout.Unclear:   "The provider's answer did not say whether it paid",
	payout.NoReply:   "No answer came from the provider",
	payout.NotSent:   "The request never left",
}

// headline says in one sentence what a receipt records.
func headline(c *receipts.Claims, result payout.Result) (sentence, tone string) {
	actor := cmp.Or(c.Actor, "An operator")
	switch c.Type {
	case receipts.TypeDecision:
		tones := map[receipts.Decision]string{receipts.Allow: tonePlain, receipts.Escalate: toneWarn, receipts.Deny: toneStop}
		return cmp.Or(decisionStories[payout.Reason(c.Reason)], fmt.Sprintf("Decision: %s (%s)", c.Decision, c.Reason)), tones[c.Decision]
	case receipts.TypeOutcome:
		sentence = cmp.Or(outcomeStories[result], outcomeStories[payout.Result(c.Reason)], "The request ended")
	case receipts.TypeCheck:
		sentence = "payonce checked on the payout"
	case receipts.TypeApproval:
		sentence = fmt.Sprintf("%s %s the request", actor, c.Reason)
	default:
		sentence = fmt.Sprintf("%s stepped in (%s)", actor, c.Reason)
	}
	if c.Duplicate {
		return sentence, toneStop
	}
	if c.State == c.Observed {
		return sentence, tonePlain
	}
	return sentence, stateStories[payout.State(c.State)].Tone
}

var lookupStories = map[string]string{
	"found":         "It had a record of this payout.",
	"not_found":     "It had no record of this payout.",
	"lookup_failed": "It gave no usable answer.",
	"no_lookup":     "It offers no way to ask.",
}

// detailWords words one of a receipt's details. One that only links receipts has no value.
func detailWords(name, value string) (string, string) {
	switch name {
	case "decision":
		return "", ""
	case "lookup":
		return "Asking the provider first", cmp.Or(lookupStories[value], value)
	case "handle":
		return "Provider's batch", value
	}
	name = strings.ReplaceAll(name, "_", " ")
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:], value
}
