package receipts

import (
	"encoding/json"
	"fmt"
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

// Open returns the recipient whose personal data the attachment holds, and its
// JSON content. A policy has no envelope, and comes back as it is.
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
