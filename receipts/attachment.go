package receipts

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// The kinds of attachment.
const (
	KindInput    = "input"    // what the policy was given, and what it said
	KindEvidence = "evidence" // what the provider said
	KindPolicy   = "policy"   // the policy's source
)

const envelopeVersion = 1

// An Attachment is kept beside a receipt, which binds it by Digest(Data). It
// can be erased without breaking the log.
type Attachment struct {
	Kind string
	Data []byte
}

// NewAttachment wraps JSON content in a salted envelope, so that its digest
// gives nothing away once it is erased. subject is the recipient whose
// personal data it holds. Content that is not JSON is kept as a JSON string.
//
// A policy has no envelope: it is Attachment{Kind: KindPolicy, Data: source}.
func NewAttachment(kind, subject string, content []byte) Attachment {
	if !utf8.Valid(content) { // a bundle carries the envelope as text
		content = bytes.ToValidUTF8(content, []byte("\ufffd"))
	}
	if !json.Valid(content) {
		content = quote(string(content))
	}
	return Attachment{Kind: kind, Data: fmt.Appendf(nil, `{"v":%d,"salt":"%s","subject":%s,"content":%s}`,
		envelopeVersion, rand.Text(), quote(subject), content)}
}

// Open returns what was given to [NewAttachment].
func (a Attachment) Open() (subject string, content []byte, err error) {
	if a.Kind == KindPolicy {
		return "", a.Data, nil
	}
	var envelope struct {
		Version int             `json:"v"`
		Subject string          `json:"subject"`
		Content json.RawMessage `json:"content"`
	}
	if err := json.Unmarshal(a.Data, &envelope); err != nil {
		return "", nil, fmt.Errorf("the %s attachment is not readable: %w", a.Kind, err)
	}
	if envelope.Version != envelopeVersion {
		return "", nil, fmt.Errorf("the %s attachment has version %d, and this program reads version %d",
			a.Kind, envelope.Version, envelopeVersion)
	}
	return envelope.Subject, envelope.Content, nil
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // a string always encodes
	return quoted
}
