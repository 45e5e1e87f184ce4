package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/sdk/wire"
)

type remote struct {
	URL   string `json:"url,omitzero"`
	Token string `json:"token" mortise:"secret"`
}

func (r remote) Check() error {
	if !strings.HasPrefix(r.URL, "https:") {
		return Invalid("url", "must be HTTPS")
	}
	return nil
}

func describe(t *testing.T, s *server, settings string) (*wire.Manifest, error) {
	t.Helper()
	return s.Describe(t.Context(), &wire.DescribeRequest{Settings: []byte(settings)})
}

func TestSettingsArriveOverTheirDefaults(t *testing.T) {
	settings := Settings(remote{URL: "https://default"})
	manifest, err := describe(t, compiled(t, settings), `{"token":"t"}`)
	if want := (remote{URL: "https://default", Token: "t"}); err != nil || settings.Get() != want {
		t.Errorf("the settings are %v (error %v), want %v", settings.Get(), err, want)
	}
	if got := manifest.GetSecretSettings(); !slices.Equal(got, []string{"token"}) {
		t.Errorf("the secrets are %v", got)
	}
}

func TestSettingsThatFailTheirCheckAreRefused(t *testing.T) {
	_, err := describe(t, compiled(t, Settings(remote{})), `{"token":"t","url":"ftp://x"}`)
	if err == nil || !strings.Contains(err.Error(), "url: must be HTTPS") {
		t.Errorf("the error is %v", err)
	}
}

func TestASecretInsideAShownSettingIsAMistake(t *testing.T) {
	type nested struct {
		Remotes map[string]remote `json:"remotes"`
	}
	err := New("test", "1", Settings(nested{})).Check()
	if err == nil || !strings.Contains(err.Error(), "remotes holds a secret") {
		t.Errorf("the error is %v", err)
	}
}

func TestToolsWithStatedSchemasFollowFromTheSettings(t *testing.T) {
	settings := Settings(remote{URL: "https://default"})
	object := []byte(`{"type":"object"}`)
	server := compiled(t, settings, Configured(func(context.Context) ([]Part, error) {
		echo := func(_ *Tx, in jsontext.Value) (jsontext.Value, error) { return in, nil }
		name := "test." + settings.Get().Token + ".v1"
		return []Part{Query(name, "Echo.", echo, Schemas{Input: object, Output: object})}, nil
	}))
	if manifest, err := describe(t, server, ""); err != nil || len(manifest.GetTools()) != 0 {
		t.Fatalf("with no settings the manifest is %v (error %v)", manifest, err)
	}
	if _, err := describe(t, server, `{"token":"raw"}`); err != nil {
		t.Fatal(err)
	}
	const arguments = `{"n":12345678901234567890}`
	call := &wire.Call{Tool: "test.raw.v1", Arguments: []byte(arguments)}
	s := &script{next: &wire.CoreMessage{Message: &wire.CoreMessage_Call{Call: call}}}
	if err := server.Calls(s); err != nil {
		t.Fatal(err)
	}
	s.expect(t, 0, arguments)
}

func TestOnlyASureFailureSaysThatNothingHappened(t *testing.T) {
	type input struct {
		At time.Time `json:"at,omitzero"`
	}
	for _, c := range []struct {
		name, arguments string
		failure         error
		code            Code
		harmless        bool
	}{
		{"unmarked", `{}`, errors.New("lost"), Internal, false},
		{"marked", `{}`, fmt.Errorf("asking: %w", NothingHappened(Errorf(Unavailable, "down"))), Unavailable, true},
		{"bad arguments", `{"at":"noon"}`, nil, InvalidArgument, true},
	} {
		fail := func(*Tx, input) (none, error) { return none{}, c.failure }
		got := play(t, Mutation("test.act.v1", "Act.", fail, External()), c.arguments, nil).outcome.GetError()
		if Code(got.GetCode()) != c.code || got.GetNothingHappened() != c.harmless {
			t.Errorf("%s: the error is %v", c.name, got)
		}
	}
}
