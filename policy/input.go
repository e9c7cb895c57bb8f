package policy

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Bounds on Input.Args.
const (
	maxArgsDepth      = 128
	maxNumberBytes    = 128
	maxExponentDigits = 3
)

// An Input describes one call. It marshals to and from exactly the JSON that
// Rego sees as input.
type Input struct {
	Agent    string
	Provider string
	Action   string
	Kind     string // empty for a write that moves no money
	Target   string
	// Args holds json.Number, string, bool, nil, []any and map[string]any values.
	Args   map[string]any
	Now    time.Time // Rego sees Unix nanoseconds
	Payout *Payout   // nil for a write that moves no money
}

// A Payout is the payment that a call asks for, and what the ledger knows of it.
type Payout struct {
	ID string `json:"id"`
	// AmountMinor is nil if the call has no amount. Rego then sees no field at
	// all, because null would compare as less than any limit.
	AmountMinor *int64  `json:"amount_minor,omitempty"`
	Currency    string  `json:"currency"`
	Recipient   string  `json:"recipient"`
	State       string  `json:"state"`    // "new" if there is no record
	Attempts    int     `json:"attempts"` // earlier sends
	Generation  int     `json:"generation"`
	Lookalikes  int     `json:"lookalikes"`
	Intent      *Intent `json:"intent"` // nil if none is registered
}

// An Intent is a payout that the business registered beforehand.
type Intent struct {
	AmountMinor int64  `json:"amount_minor"`
	Currency    string `json:"currency"`
	Recipient   string `json:"recipient"`
	Matches     bool   `json:"matches"` // amount, currency and recipient equal the call's
}

// fieldTerms holds the input's field names, built once.
var fieldTerms = func() map[string]*ast.Term {
	terms := map[string]*ast.Term{}
	for name := range strings.FieldsSeq(`agent provider action kind target args now payout id amount_minor
		currency recipient state attempts generation lookalikes intent matches`) {
		terms[name] = ast.StringTerm(name)
	}
	return terms
}()

func field(name string, value *ast.Term) [2]*ast.Term { return ast.Item(fieldTerms[name], value) }

// term builds what Rego sees without a trip through JSON. It must agree with MarshalJSON.
func (in *Input) term(withArgs bool) (*ast.Term, error) {
	fields := append(make([][2]*ast.Term, 0, 8),
		field("agent", textTerm(in.Agent)),
		field("provider", textTerm(in.Provider)),
		field("action", textTerm(in.Action)),
		field("kind", textTerm(in.Kind)),
		field("target", textTerm(in.Target)),
		field("now", intTerm(in.Now.UnixNano())))
	if withArgs {
		args, err := argTerm(in.Args, 0)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field("args", args))
	}
	if in.Payout != nil {
		fields = append(fields, field("payout", in.Payout.term()))
	}
	return ast.ObjectTerm(fields...), nil
}

func (p *Payout) term() *ast.Term {
	fields := append(make([][2]*ast.Term, 0, 9),
		field("id", textTerm(p.ID)),
		field("currency", textTerm(p.Currency)),
		field("recipient", textTerm(p.Recipient)),
		field("state", textTerm(p.State)),
		field("attempts", ast.InternedTerm(p.Attempts)),
		field("generation", ast.InternedTerm(p.Generation)),
		field("lookalikes", ast.InternedTerm(p.Lookalikes)),
		field("intent", p.Intent.term()))
	if p.AmountMinor != nil {
		fields = append(fields, field("amount_minor", intTerm(*p.AmountMinor)))
	}
	return ast.ObjectTerm(fields...)
}

func (i *Intent) term() *ast.Term {
	if i == nil {
		return ast.InternedNullTerm
	}
	return ast.ObjectTerm(
		field("amount_minor", intTerm(i.AmountMinor)),
		field("currency", textTerm(i.Currency)),
		field("recipient", textTerm(i.Recipient)),
		field("matches", ast.InternedTerm(i.Matches)))
}

func argTerm(arg any, depth int) (*ast.Term, error) {
	if err := checkArg(arg, depth); err != nil {
		return nil, err
	}
	switch v := arg.(type) {
	case string:
		return textTerm(v), nil
	case json.Number:
		return numberTerm(v)
	case bool:
		return ast.InternedTerm(v), nil
	case []any:
		items := make([]*ast.Term, len(v))
		for i, item := range v {
			var err error
			if items[i], err = argTerm(item, depth+1); err != nil {
				return nil, err
			}
		}
		return ast.ArrayTerm(items...), nil
	case map[string]any:
		fields := make([][2]*ast.Term, 0, len(v))
		for name, item := range v {
			value, err := argTerm(item, depth+1)
			if err != nil {
				return nil, err
			}
			fields = append(fields, ast.Item(ast.StringTerm(name), value))
		}
		return ast.ObjectTerm(fields...), nil
	}
	return ast.InternedNullTerm, nil
}

// numberTerm refuses a number such as 1e9999999. One addition on it outlasts
// evalTimeout, which cannot interrupt a built-in.
func numberTerm(n json.Number) (*ast.Term, error) {
	exponent := ""
	if at := strings.IndexAny(string(n), "eE"); at >= 0 {
		exponent = strings.TrimLeft(string(n[at+1:]), "+-0")
	}
	if len(n) > maxNumberBytes || len(exponent) > maxExponentDigits {
		return nil, fmt.Errorf("policy input: a number in args has over %d characters, or over %d digits in its exponent", maxNumberBytes, maxExponentDigits)
	}
	return ast.NumberTerm(n), nil
}

// checkArg refuses a value that JSON could not carry to a replay unchanged.
func checkArg(arg any, depth int) error {
	if depth > maxArgsDepth {
		return fmt.Errorf("policy input: args are nested more than %d deep", maxArgsDepth)
	}
	switch v := arg.(type) {
	case nil, string, bool, []any:
	case json.Number:
		if !isNumber(string(v)) {
			return fmt.Errorf("policy input: %q in args is not a JSON number", v)
		}
	case map[string]any:
		for name := range v {
			if !utf8.ValidString(name) {
				return fmt.Errorf("policy input: the name %q in args is not UTF-8", name)
			}
		}
	default:
		return fmt.Errorf("policy input: args cannot hold a %T", arg)
	}
	return nil
}

func isNumber(s string) bool {
	// Of all JSON texts, only a number starts with a sign or a digit and ends in a digit.
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	return s != "" && (s[0] == '-' || isDigit(s[0])) && isDigit(s[len(s)-1]) && json.Valid([]byte(s))
}

func textTerm(s string) *ast.Term { return ast.StringTerm(validText(s)) }

func intTerm(n int64) *ast.Term { return ast.NumberTerm(json.Number(strconv.FormatInt(n, 10))) }

// validText replaces bytes that are not UTF-8, since JSON cannot carry them.
func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, string(utf8.RuneError))
}
