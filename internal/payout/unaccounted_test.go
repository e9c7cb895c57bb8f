package payout

import (
	"fmt"
	"testing"
	"time"
)

func TestNotesInAnyOrderLastTheirWindow(t *testing.T) {
	var list UnaccountedList
	call := func(i int) *Call { return with(func(c *Call) { c.Amount = usd(int64(1000 + 100*i)) }) }
	for i := range MaxLookalikes + 10 {
		r := &Record{Lock: Lock(fmt.Sprint("payout/", i)), Issue: &Issue{Call: *call(i)}}
		list.NoteFound(r, start.Add(-time.Duration(i)*time.Minute))
	}
	list.ForgetNotes(time.Minute, Clock{}, start)
	if len(list.NotesOf(call(0).Amount)) != 1 || len(list.Found) != 1 {
		t.Errorf("the notes are %+v, want only the latest", list.Found)
	}
}
