package render

import (
	"regexp"
	"strings"
	"testing"

	"github.com/payonce/payonce/internal/operator/payouts"
)

func TestDetailListsStraysAsText(t *testing.T) {
	var out strings.Builder
	if err := Detail(&out, &payouts.Detail{Payout: payouts.Payout{Strays: []string{"po_2", "", "po_3\x1b[2J\nstate"}}}); err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`stray payment:? +po_2\n *stray payment:? +\(no reference\)\n *stray payment:? +po_3[^\n\x1b]+state`)
	if !want.MatchString(out.String()) {
		t.Errorf("it shows %q", out.String())
	}
}
