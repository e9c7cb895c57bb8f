package policy

import (
	"encoding/json"
	"fmt"
)

const documentVersion = 1

// A document is the stored form of a policy.
type document struct {
	Version int               `json:"version"`
	Modules map[string]string `json:"modules"` // Rego text by path within the policy
	Data    map[string]any    `json:"data"`
}

func decodeDocument(source []byte) (*document, error) {
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(source, &head); err != nil {
		return nil, fmt.Errorf("policy source: %w", err)
	}
	if head.Version != documentVersion {
		return nil, fmt.Errorf("policy source has version %d, and this payonce reads only version %d", head.Version, documentVersion)
	}
	var doc document
	if err := decodeStrictly(source, &doc); err != nil {
		return nil, fmt.Errorf("policy source: %w", err)
	}
	if doc.Data == nil {
		doc.Data = map[string]any{}
	}
	return &doc, nil
}
