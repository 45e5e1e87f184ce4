package e2e

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func configureKettle(s *testbed.Server, settings testbed.Args) *testbed.Reply {
	return s.Admin.WithKey(testbed.Name("key")).Patch("/plugins/kettle", testbed.Args{"settings": settings})
}

func TestSettingsAreCheckedSealedAndInForceAtOnce(t *testing.T) {
	testbed.Each(t, func(t *testing.T, s *testbed.Server) {
		const secret = "oolong-and-bergamot"
		expectReason(t, s.Install(kettle(t, "1 fussy")).OK(), "waiting", "token")
		configureKettle(s, testbed.Args{"cups": 13}).Fails("invalid_argument", "cups", "12")
		configureKettle(s, testbed.Args{"mugs": 1}).Fails("invalid_argument", "mugs")
		expectReason(t, configureKettle(s, testbed.Args{"cups": "2"}).OK(), "waiting", "token")
		s.Admin.Call("kettle.sip.v1", nil).Fails(testbed.UnknownTool)

		shown := testbed.Args{"cups": 2, "token": "(set)"}
		configureKettle(s, testbed.Args{"token": secret}).OK().Expect("plugin.settings", shown)
		s.Admin.Call("kettle.sip.v1", nil).OK().Expect("cups", 2)
		configureKettle(s, shown.With("cups", nil)).OK()
		s.Admin.Call("kettle.sip.v1", nil).OK().Expect("cups", 0).Expect("token_length", len(secret))

		refusal := configureKettle(s, testbed.Args{"mood": "sullen"}).Fails("conflict", "will not use (secret)")
		configureKettle(s, testbed.Args{"mood": "shifty"}).Fails("conflict", "not the one that was approved")
		configureKettle(s, testbed.Args{"token": nil}).Fails("conflict", "token")
		s.Restart()
		s.Admin.Call("kettle.sip.v1", nil).OK().Expect("token_length", len(secret))

		testbed.Eventually(t, "the plugin has logged", func() bool { return strings.Contains(s.Log(), "sipping") })
		for place, text := range map[string]string{
			"an error":     refusal.Message,
			"the list":     s.Admin.Get("/plugins").OK().JSON,
			"the log":      s.Log(),
			"the database": storedBytes(t, s.Options()),
		} {
			if strings.Contains(text, secret) || strings.Contains(text, hex.EncodeToString([]byte(secret))) {
				t.Errorf("%s holds the secret", place)
			}
		}
	})
}

func TestConfigureCommandSetsOpensAndGrants(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	s.Install(kettle(t, "1 fussy remote")).OK()
	s.Admin.Post("/plugins/kettle/disable", nil).OK()
	configure := func(succeeds bool, want string, args ...string) {
		t.Helper()
		expectCommand(t, s, succeeds, append([]string{"plugin", "configure", "kettle"}, args...), want)
	}
	shelf, agent := t.TempDir(), s.Agent()
	token := filepath.Join(shelf, "token")
	if err := os.WriteFile(token, []byte("12345\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	configure(false, "KEY=VALUE", "cups")
	configure(false, "overlaps the data directory", "--read-path", binariesOf(s))
	configure(false, "overlaps the data directory", "--write-path", filepath.Dir(s.Options().DataDir))
	configure(false, "there is no agent", "--run-as", "nobody")
	configure(true, "disabled", "cups=3", "--from-file", "token="+token, "--open", "kettle.*", "--read-path", shelf)
	s.Admin.Post("/plugins/kettle/enable", nil).OK().Expect("plugin.read_paths", []string{shelf})
	agent.Call("kettle.sip.v1", nil).OK().Expect("cups", 3).Expect("token_length", 5)
	agent.RPC("tools/list", nil).OK().Text(`tools.#(name=="kettle.order.v1")`)
	expectCommand(t, s, true, []string{"plugin", "show", "kettle"}, `"token": "(set)"`, shelf)

	configure(true, "Configured kettle", "--open", "", "--unset", "cups")
	agent.Call("kettle.order.v1", nil).Fails(testbed.UnknownTool)
	kettleStatus(s).Expect("plugin.settings.cups", nil).Expect("plugin.read_paths", []string{shelf})
}

func TestASecretInAHandlersErrorStaysOutOfTheLog(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	s.Install(kettle(t, "1 fussy leaky")).OK()
	configureKettle(s, testbed.Args{"token": "oolong+bergamot="}).OK()

	s.Admin.Call("kettle.spill.v1", nil).Fails("internal")
	testbed.Eventually(t, "the cause is logged", func() bool { return strings.Contains(s.Log(), "spilt") })
	if strings.Contains(s.Log(), "bergamot") {
		t.Errorf("the log holds the secret: %s", s.Log())
	}
}

func TestASecretObjectKeepsItsOtherMembersOnTheCommandLine(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t, testbed.Options{})
	s.Install(kettle(t, "1 fussy leaky")).OK()
	configureKettle(s, testbed.Args{"token": "t", "shops": testbed.Args{"kept": "a", "changed": "b"}}).OK()

	expectCommand(t, s, true, []string{"plugin", "configure", "kettle", `shops={"changed":"c"}`}, "Configured")
	s.Admin.Call("kettle.shops.v1", nil).OK().Expect("shops", testbed.Args{"kept": "a", "changed": "c"})
}
