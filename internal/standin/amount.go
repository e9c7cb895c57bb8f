package standin

import (
	"strconv"

	"github.com/bojanz/currency"
)

// KnownCurrency says whether code, in upper case, is in ISO 4217.
func KnownCurrency(code string) bool { return code != "" && currency.IsValid(code) }

// Major writes minor units as a decimal number of major units.
func Major(minor int64, code string) string {
	amount, err := currency.NewAmountFromInt64(minor, code)
	if err != nil {
		return strconv.FormatInt(minor, 10)
	}
	return amount.Number()
}
