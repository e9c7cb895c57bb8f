package search

import (
	"context"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/index"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/provider/secrets"
)

// A Recipient is a recipient as a person names it. A secret one is found
// by its number and by its token, whichever of them is stored.
type Recipient struct {
	name string
	// key and Token are set if a token can tell the name from others.
	key   secrets.Key
	Token string
}

// NewRecipient reads the ledger's secret key, unless the name is empty.
func NewRecipient(ctx context.Context, l *ledger.Ledger, name string) (Recipient, error) {
	sought := Recipient{name: name}
	if name == "" {
		return sought, nil
	}
	key, err := l.SecretKey(ctx)
	token := name
	if !secrets.IsToken(name) {
		token = key.Token(name)
	}
	// A value too short for a MAC has the token of every other.
	if key != nil && token != key.Token("") {
		sought.key, sought.Token = key, token
	}
	return sought, err
}

func (s Recipient) is(stored string) bool {
	return operator.SameName(s.name, stored) || s.SharesToken(stored)
}

// SharesToken reports whether a stored recipient is this one in its other form.
func (s Recipient) SharesToken(stored string) bool {
	return s.Token != "" && (stored == s.Token || s.name == s.Token && secrets.MayBe(s.Token, stored) && s.key.Token(stored) == s.Token)
}

// Tags returns the index's tags for this recipient in either form.
func (s Recipient) Tags() []index.Tag { return append(s.tokenTags(), index.Recipient(s.name)) }

// tokenTags returns the tags of the recipients that SharesToken may accept.
func (s Recipient) tokenTags() []index.Tag {
	switch s.Token {
	case "":
		return nil
	case s.name:
		return []index.Tag{index.Recipient(s.Token), index.Behind(s.Token)}
	}
	return []index.Tag{index.Recipient(s.Token)}
}
