// Kettle is a plugin for testing installs, upgrades, settings and schedules.
// The words on the last line of its own file are its version and its traits, so
// that one build makes many binaries.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mortise/mortise/sdk"
)

type (
	settings struct {
		Token string `json:"token" mortise:"secret"`
		Cups  int    `json:"cups,omitzero" mortise:"max=12"`
		// Mood is "sullen" to refuse to start, and "shifty" to gain a tool.
		Mood string `json:"mood,omitzero"`
		// Shops holds a key for each shop.
		Shops map[string]string `json:"shops,omitzero" mortise:"secret"`
	}
	pace struct {
		Millis int `json:"millis,omitzero"`
	}
	strictPace struct {
		Millis int `json:"millis"`
	}
	brew struct {
		sdk.Record
		Maker string `json:"maker"`
		// Began and Ended are Unix milliseconds.
		Began int64 `json:"began"`
		Ended int64 `json:"ended"`
	}
	taste struct {
		Cups        int `json:"cups"`
		TokenLength int `json:"token_length"`
	}
)

var (
	brews  = sdk.Collection[brew]("brews", sdk.In("account"))
	config = sdk.Settings(settings{})
	own    = sdk.In("account")
	words  = lastLine()
)

func lastLine() []string {
	content, err := os.ReadFile(os.Args[0])
	if err != nil {
		panic(err)
	}
	return strings.Fields(string(content[bytes.LastIndexByte(content, '\n'):]))
}

func boil(tx *sdk.Tx, in pace) (*brew, error) {
	began := time.Now()
	time.Sleep(time.Duration(in.Millis) * time.Millisecond)
	made := brew{Maker: words[0], Began: began.UnixMilli(), Ended: time.Now().UnixMilli()}
	return brews.Insert(tx, tx.Scope(), made), nil
}

func boilStrictly(tx *sdk.Tx, in strictPace) (*brew, error) { return boil(tx, pace(in)) }

func list(tx *sdk.Tx, in sdk.Forward) (sdk.Page[*brew], error) {
	return brews.In(tx.Scope()).Page(tx, in)
}

func count(tx *sdk.Tx, _ struct{}) (taste, error) {
	cups, err := brews.In(tx.Scope()).Count(tx, 10_000)
	return taste{Cups: cups}, err
}

func sip(tx *sdk.Tx, _ struct{}) (taste, error) {
	tx.Log().Warn("sipping", "token", config.Get().Token)
	return taste{Cups: config.Get().Cups, TokenLength: len(config.Get().Token)}, nil
}

// spill fails as a client does whose request had the token in its URL.
func spill(*sdk.Tx, struct{}) (taste, error) {
	token := config.Get().Token
	return taste{}, fmt.Errorf("spilt %s at /tea?key=%s", token, url.QueryEscape(token))
}

func shops(*sdk.Tx, struct{}) (settings, error) { return settings{Shops: config.Get().Shops}, nil }

func followMood(context.Context) ([]sdk.Part, error) {
	switch config.Get().Mood {
	case "sullen":
		return nil, errors.New("it will not use " + config.Get().Token)
	case "shifty":
		return []sdk.Part{sdk.Query("kettle.surprise.v1", "Appear unapproved.", sip)}, nil
	}
	return nil, nil
}

func boiling() sdk.Part {
	switch {
	case slices.Contains(words, "strict"):
		return sdk.Mutation("kettle.boil.v1", "Boil.", boilStrictly, own)
	case slices.Contains(words, "second"):
		return sdk.Mutation("kettle.boil.v1", "Boil.", boil, own, sdk.Deprecated("use kettle.boil.v2"))
	default:
		return sdk.Mutation("kettle.boil.v1", "Boil.", boil, own, sdk.Route("POST /kettle"))
	}
}

func main() {
	traits := map[string][]sdk.Part{
		"second":  {sdk.Mutation("kettle.boil.v2", "Boil for a stated time.", boilStrictly, own)},
		"network": {sdk.Sandbox{Network: true}},
		"needy":   {sdk.Needs("teapot"), sdk.Needs("channels"), sdk.Needs("saucer")},
		"remote":  {sdk.Query("kettle.order.v1", "Ask a shop.", count, sdk.External())},
		"local":   {sdk.Query("kettle.order.v1", "Ask a shop.", count)},
		"leaky":   {sdk.Query("kettle.spill.v1", "Fail.", spill), sdk.Query("kettle.shops.v1", "Show keys.", shops)},
		"rival":   {sdk.Query("kettle.send.v1", "Claim a name.", count, sdk.Portable("send_chat_message"))},
		"fussy":   {config, sdk.Configured(followMood), sdk.Query("kettle.sip.v1", "Sip.", sip)},
		"broken": {sdk.Configured(func(context.Context) ([]sdk.Part, error) {
			return nil, errors.New("its element is broken")
		})},
		"untimed": {sdk.Mutation("kettle.tick.v1", "Boil.", boil, own)},
		"timed":   {sdk.Settings(pace{}), sdk.Mutation("kettle.tick.v1", "Boil.", boil, own, sdk.Every(time.Second))},
	}
	parts := []sdk.Part{
		brews,
		boiling(),
		sdk.Query("kettle.list.v1", "List one's brews.", list, own),
		sdk.Query("kettle.count.v1", "Count one's brews.", count, own),
	}
	for _, word := range words[1:] {
		parts = append(parts, traits[word]...)
	}
	sdk.Serve("kettle", words[0], parts...)
}
