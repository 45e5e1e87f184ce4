package main

import (
	"errors"
	"maps"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/fault"
)

const largestPage = "200"

// A listing is a route that answers in pages.
type listing struct {
	path string
	// filter holds any parameters besides those for paging.
	filter url.Values
	// items is the member of a page that holds its items.
	items string
	// cursor is the parameter that takes a page's next_cursor.
	cursor string
}

type pageEnd struct {
	NextCursor string `json:"next_cursor"`
	HasMore    bool   `json:"has_more"`
}

// list follows a listing to its end. The answer is the last page, holding the
// items of all pages and no cursor.
func (c *client) list(l listing) (jsontext.Value, error) {
	query := url.Values{"limit": {largestPage}}
	maps.Copy(query, l.filter)
	var all []jsontext.Value
	for {
		answer, err := c.getPatiently(l.path + "?" + query.Encode())
		end, err := decode[pageEnd](answer, err)
		page, err := decode[map[string]jsontext.Value](answer, err)
		items, err := decode[[]jsontext.Value](page[l.items], err)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if !end.HasMore {
			return lastPage(page, l.items, all)
		}
		query.Set(l.cursor, end.NextCursor)
	}
}

func lastPage(page map[string]jsontext.Value, member string, items []jsontext.Value) (jsontext.Value, error) {
	var err error
	if page[member], err = json.Marshal(items); err != nil {
		return nil, err
	}
	delete(page, "next_cursor")
	delete(page, "has_more")
	return json.Marshal(page, json.Deterministic(true))
}

// getPatiently waits out the rate limit, which a long list can reach by itself.
func (c *client) getPatiently(path string) (jsontext.Value, error) {
	for {
		answer, err := c.get(path)
		refusal, refused := errors.AsType[*fault.Error](err)
		if !refused || refusal.RetryAfterSeconds <= 0 {
			return answer, err
		}
		time.Sleep(time.Duration(refusal.RetryAfterSeconds) * time.Second)
	}
}
