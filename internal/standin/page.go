package standin

import "iter"

// Page returns the first limit payments that match, and whether more follow.
func Page(payments iter.Seq[*Payment], limit int, match func(*Payment) bool) (page []*Payment, more bool) {
	page = []*Payment{}
	for p := range payments {
		if !match(p) {
			continue
		}
		if len(page) == limit {
			return page, true
		}
		page = append(page, p)
	}
	return page, false
}
