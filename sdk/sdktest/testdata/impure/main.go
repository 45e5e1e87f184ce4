// Impure is a plugin whose mutations break the rules in each way that sdktest sees.
package main

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"

	"github.com/mortise/mortise/sdk"
)

type mark struct {
	sdk.Record
	Text string         `json:"text"`
	Tags map[string]int `json:"tags"`
}

var marks = sdk.Collection[mark]("marks", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"))

type input struct {
	Channel sdk.Scope `json:"channel"`
	Sin     string    `json:"sin,omitzero"`
	URL     string    `json:"url,omitzero"`
}

type result struct {
	Count int `json:"count"`
}

var runs int

func act(tx *sdk.Tx, in input) (result, error) {
	count, err := marks.In(in.Channel).Count(tx, 100)
	if err != nil {
		return result{}, err
	}
	made := mark{Tags: map[string]int{"a": 1, "b": 2, "c": 3, "d": 4, "e": 5}}
	switch runs++; in.Sin {
	case "count":
		count = runs
	case "random":
		made.Text = rand.Text()
	case "read":
		_, _ = marks.Get(tx, rand.Text())
	case "file":
		err = os.WriteFile(filepath.Join(sdk.Directory(), "trace"), nil, 0o600)
	case "request":
		var response *http.Response
		if response, err = http.Get(in.URL); err == nil {
			err = response.Body.Close()
		}
	case "later":
		tx.Queue(sdk.FollowUp{Tool: "impure.act.v1", Arguments: map[string]string{"sin": "count"}})
	}
	marks.Insert(tx, in.Channel, made)
	tx.Log().Warn("acted", "sin", in.Sin)
	return result{Count: count}, err
}

func main() {
	sdk.Serve("impure", "1.0.0", marks, sdk.Sandbox{Network: true, Directory: true},
		sdk.Mutation("impure.act.v1", "Act.", act, sdk.Deprecated("Use impure.act.v2")),
		sdk.Mutation("impure.act.v2", "Act outside.", act, sdk.External()),
	)
}
