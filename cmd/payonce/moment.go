package main

import (
	"errors"
	"strings"
	"time"
)

// A momentFlag reads a date or a time. Without an offset, it is UTC.
type momentFlag struct{ at *time.Time }

func (momentFlag) Type() string { return "time" }

func (m momentFlag) String() string {
	if m.at == nil || m.at.IsZero() {
		return ""
	}
	return m.at.Format(time.RFC3339)
}

func (m momentFlag) Set(value string) error {
	value = strings.Replace(strings.ToUpper(strings.TrimSpace(value)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.Parse(layout, value); err == nil {
			*m.at = at.UTC()
			return nil
		}
	}
	if ago, err := time.ParseDuration(strings.ToLower(value)); err == nil && ago > 0 {
		*m.at = time.Now().Add(-ago).UTC()
		return nil
	}
	return errors.New("write a date such as 2026-03-01, a time such as 2026-03-01T09:00:00+01:00, or an age such as 24h")
}
