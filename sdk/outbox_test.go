package sdk

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/sdk/wire"
)

type hook struct {
	Record
	Label  string `json:"label"`
	Secret string `json:"secret,omitzero" mortise:"sealed"`
}

var hooks = Collection[hook]("hooks", In("channel"), Write("operator"))

func expectMessage(t *testing.T, got, want proto.Message) {
	t.Helper()
	if !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSealedFieldGoesToTheCoreAndNotIntoTheResult(t *testing.T) {
	if fields := compiled(t, hooks).manifest.GetCollections()[0].GetFields(); fields[0].Sealed || !fields[1].Sealed {
		t.Errorf("the fields are %v, want only the secret sealed", fields)
	}
	add := Mutation("test.add.v1", "Add.", func(tx *Tx, _ none) (*hook, error) {
		added := hooks.Insert(tx, tx.Scope(), hook{Label: "a", Secret: "hunter2"})
		hooks.Update(tx, added)
		return added, nil
	})
	outcome := play(t, add, `{}`, nil).outcome
	inserted, updated := outcome.Writes[0].GetInsert().GetFields(), outcome.Writes[1].GetUpdate().GetFields()
	if string(inserted) != `{"label":"a","secret":"hunter2"}` || string(updated) != `{"label":"a"}` {
		t.Errorf("it inserted %s and updated to %s", inserted, updated)
	}
	if strings.Contains(string(outcome.GetResult()), "hunter2") {
		t.Errorf("the result gives the secret away: %s", outcome.GetResult())
	}
}

func TestEffectsAreStagedInOrderWithIDsOfTheirOwn(t *testing.T) {
	later, then := time.Unix(2e9, 0), FollowUp{Tool: "test.then.v1", Arguments: texts{Texts: []string{"a"}}}
	writes := play(t, writer(func(tx *Tx) {
		tx.Deliver(Delivery{
			Target: "pager",
			Body:   map[string]int{"n": 1},
			Sealed: map[string]SealedField{"context": hooks.Ref("h").Sealed("secret")},
			Then:   then,
			Report: true,
		})
		tx.Deliver(Delivery{Target: "bell"})
		tx.SendMail(Mail{To: "bob", Subject: "Hi", Text: "Look", About: notes.Ref("n")})
		tx.Queue(FollowUp{Tool: "test.now.v1"})
		tx.QueueAt(later, then)
		tx.RevokeToken(tx.Scope(), "token-id")
	}), `{}`, nil).outcome.GetWrites()

	wireThen := &wire.FollowUp{Tool: "test.then.v1", Arguments: []byte(`{"texts":["a"]}`)}
	expectMessage(t, writes[0].GetDeliver(), &wire.Deliver{
		Id: idPrefix + "00", Target: "pager", Body: []byte(`{"n":1}`), Then: wireThen, Report: true,
		Sealed: []*wire.SealedMember{{Member: "context", Collection: "hooks", Id: "h", Field: "secret"}},
	})
	expectMessage(t, writes[1].GetDeliver(), &wire.Deliver{Id: idPrefix + "01", Target: "bell", Body: []byte(`{}`)})
	expectMessage(t, writes[2].GetSendMail(), &wire.SendMail{
		Id: idPrefix + "02", Recipient: "bob", Subject: "Hi", Text: "Look", Collection: "notes", RecordId: "n",
	})
	expectMessage(t, writes[3].GetFollowUp(), &wire.QueueFollowUp{
		Id: idPrefix + "03", Call: &wire.FollowUp{Tool: "test.now.v1", Arguments: []byte(`{}`)},
	})
	expectMessage(t, writes[4].GetFollowUp(), &wire.QueueFollowUp{Id: idPrefix + "04", Call: wireThen, At: 2e15})
	expectMessage(t, writes[5].GetRevokeToken(), &wire.RevokeToken{ScopeId: ops.GetId(), Id: "token-id"})
}

func TestBodyThatCannotBeEncodedFailsTheCall(t *testing.T) {
	tool := writer(func(tx *Tx) { tx.Deliver(Delivery{Target: "pager", Body: func() {}}) })
	if outcome := play(t, tool, `{}`, nil).outcome; outcome.GetError() == nil || len(outcome.GetWrites()) > 0 {
		t.Errorf("the outcome is %v, want an error and no writes", outcome)
	}
}

func TestOnlyADeliverysFollowUpHasAReceipt(t *testing.T) {
	tool := reader(func(tx *Tx) ([]string, error) {
		receipt, ok := tx.Delivered()
		return []string{fmt.Sprint(receipt, ok)}, nil
	})
	call := callOf(tool, `{}`)
	playCall(t, tool, call, nil).expect(t, 0, `{"texts":["{  0  } false"]}`)
	call.Delivery = &wire.Delivery{Id: "d", Outcome: Failed, HttpStatus: 503, Response: "busy", Reason: "refused"}
	playCall(t, tool, call, nil).expect(t, 0, `{"texts":["{d failed 503 busy refused} true"]}`)
}

func TestTargetsAndTokensAreThoseOfTheScope(t *testing.T) {
	answer := func(read *wire.Read) *wire.Answer {
		return &wire.Answer{
			Targets: []string{read.GetTargets().GetScopeId()},
			Tokens:  []*wire.Token{{Id: "t", Name: read.GetTokens().GetScopeId(), CreatedAt: 2e15}},
		}
	}
	targets := reader(func(tx *Tx) ([]string, error) { return tx.Targets(tx.Scope()) })
	play(t, targets, `{}`, answer).expect(t, 1, `{"texts":["ops-id"]}`)

	tokens := Query("test.tokens.v1", "List.", func(tx *Tx, in Forward) (Page[Token], error) {
		return tx.Tokens(tx.Scope(), in)
	})
	play(t, tokens, `{}`, answer).expect(t, 1,
		`{"items":[{"id":"t","name":"ops-id","created_at":"2033-05-18T03:33:20Z"}],"next_cursor":"","has_more":false}`)
}

func TestFeedsAndFollowUpToolsAreDeclared(t *testing.T) {
	nothing := func(*Tx) {}
	tools := compiled(t, echo[none](Feed()), writer(nothing, ForFollowUps)).manifest.GetTools()
	if !tools[0].GetFeed() || tools[1].GetAudience() != wire.Audience_AUDIENCE_FOLLOW_UPS {
		t.Errorf("the tools are %v", tools)
	}

	type counter struct {
		Record
		Count int `json:"count" mortise:"sealed"`
	}
	for want, part := range map[string]Part{
		"only a query can be a feed": writer(nothing, Feed()),
		"sealed is for a string":     Collection[counter]("counters", In("channel")),
	} {
		if err := New("test", "1.0.0", part).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
