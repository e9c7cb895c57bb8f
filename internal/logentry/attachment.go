package logentry

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"unicode/utf8"

	"github.com/payonce/payonce/receipts"
)

// NewAttachment wraps JSON content in a salted envelope, so that its digest
// gives nothing away once it is erased. subject is the recipient whose
// personal data it holds. Content that is not JSON is kept as a JSON string.
// A policy has no envelope.
func NewAttachment(kind, subject string, content []byte) receipts.Attachment {
	if !utf8.Valid(content) { // a bundle carries the envelope as text
		content = bytes.ToValidUTF8(content, []byte("\ufffd"))
	}
	if !json.Valid(content) {
		content = quote(string(content))
	}
	const envelopeBytes = 80
	quoted := quote(subject)
	data := make([]byte, 0, envelopeBytes+len(quoted)+len(content))
	data = append(append(data, `{"v":1,"salt":"`...), rand.Text()...)
	data = append(append(data, `","subject":`...), quoted...)
	data = append(append(data, `,"content":`...), content...)
	return receipts.Attachment{Kind: kind, Data: append(data, '}')}
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // a string always encodes
	return quoted
}
