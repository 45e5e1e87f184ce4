// Teller is a plugin for tests of external tools. Each handler calls the URL
// that it is given, where the test counts it, holds it up or fails it.
package main

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mortise/mortise/sdk"
)

type receipt struct {
	sdk.Record
	Answer string `json:"answer"`
}

var receipts = sdk.Collection[receipt]("receipts", sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"))

type sendInput struct {
	URL    string `json:"url"`
	Memo   string `json:"memo,omitzero"`
	Amount int64  `json:"amount,omitzero"`
}

type sent struct {
	Answer string `json:"answer"`
	// Earlier holds the receipts that the caller could read, in any channel.
	Earlier []string `json:"earlier,omitzero"`
}

func send(tx *sdk.Tx, in sendInput) (sent, error) {
	request, err := http.NewRequestWithContext(tx.Context(), http.MethodPost, in.URL, nil)
	if err != nil {
		return sent{}, sdk.NothingHappened(sdk.Invalid("url", "%v", err))
	}
	request.Header.Set("Teller-Key", tx.ExternalKey())
	tx.Trace(request.Header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return sent{}, err
	}
	defer response.Body.Close()

	switch response.StatusCode {
	case http.StatusOK:
		answer, err := io.ReadAll(response.Body)
		return sent{Answer: string(answer)}, err
	case http.StatusServiceUnavailable:
		return sent{}, sdk.NothingHappened(sdk.Errorf(sdk.Unavailable, "the bank is closed to %s", in.Memo))
	}
	return sent{}, fmt.Errorf("the bank answered %s", response.Status)
}

type fileInput struct {
	Channel sdk.Scope `json:"channel"`
	URL     string    `json:"url"`
}

func file(tx *sdk.Tx, in fileInput) (sent, error) {
	earlier, err := receipts.In(sdk.Scope{}).All(tx)
	if err != nil {
		return sent{}, sdk.NothingHappened(err)
	}
	result, err := send(tx, sendInput{URL: in.URL})
	result.Earlier = sdk.Map(earlier, func(r *receipt) string { return r.Answer })
	receipts.Insert(tx, in.Channel, receipt{Answer: result.Answer})
	return result, err
}

type listInput struct {
	Channel sdk.Scope `json:"channel"`
	sdk.Forward
}

func list(tx *sdk.Tx, in listInput) (sdk.Page[*receipt], error) {
	return receipts.In(in.Channel).Page(tx, in.Forward)
}

func tick(*sdk.Tx, struct{}) (struct{}, error) { return struct{}{}, nil }

func main() {
	sdk.Serve("teller", "1.0.0", receipts, sdk.Sandbox{Network: true},
		sdk.Mutation("teller.send.v1", "Call the bank.", send, sdk.External()),
		sdk.Mutation("teller.rush.v1", "Call the bank, briefly.", send, sdk.External(), sdk.Timeout(3*time.Second)),
		sdk.Query("teller.peek.v1", "Ask the bank.", send, sdk.External()),
		sdk.Mutation("teller.file.v1", "Call the bank, and keep a receipt.", file, sdk.External()),
		sdk.Mutation("teller.dawdle.v1", "Keep a receipt, once the test lets it.", file),
		sdk.Mutation("teller.tick.v1", "Do nothing, often.", tick, sdk.Every(time.Second)),
		sdk.Query("teller.list.v1", "List the receipts.", list),
	)
}
