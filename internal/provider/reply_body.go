package provider

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A client holds only so many large replies at once. Others wait their turn,
// and small ones never do.
const (
	smallReplyBytes = 128 << 10
	largeReplies    = 2
)

type keeperKey struct{}

// KeepingReply returns a context under which a large reply holds its turn
// until done is called, rather than until it is read. It is for one call.
func KeepingReply(ctx context.Context) (_ context.Context, done func()) {
	endTurn := new(func() {})
	return context.WithValue(ctx, keeperKey{}, endTurn), func() { (*endTurn)() }
}

func (c *Client) readBody(ctx context.Context, response *http.Response) ([]byte, error) {
	plain, err := decoded(response)
	if err != nil {
		return nil, err
	}
	start, err := io.ReadAll(io.LimitReader(plain, smallReplyBytes+1))
	if err != nil || len(start) <= smallReplyBytes {
		return start, err
	}
	endTurn := func() { <-c.large }
	kept, keeps := ctx.Value(keeperKey{}).(*func())
	if keeps {
		(*kept)() // of a token exchange before the call
		*kept = func() {}
	}
	select {
	case c.large <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("it is large, and waited for others that are: %w", ctx.Err())
	}
	body, err := readRest(start, plain)
	if keeps && err == nil {
		*kept = endTurn
	} else {
		endTurn()
	}
	return body, err
}

func readRest(start []byte, r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), r), maxReplyBytes+1))
	if len(body) > maxReplyBytes {
		return nil, fmt.Errorf("it is over %d bytes", maxReplyBytes)
	}
	return body, err
}

// decoded undoes a reply's content encoding. An empty body has none.
func decoded(response *http.Response) (io.Reader, error) {
	encoding := strings.ToLower(response.Header.Get("Content-Encoding"))
	if encoding == "" || encoding == "identity" {
		return response.Body, nil
	}
	body := bufio.NewReader(response.Body)
	switch _, err := body.Peek(1); {
	case errors.Is(err, io.EOF):
		return http.NoBody, nil
	case err != nil:
		return nil, err
	case encoding != "gzip" && encoding != "x-gzip":
		return nil, fmt.Errorf("it has the unknown encoding %.32q", encoding)
	}
	return gzip.NewReader(body)
}
