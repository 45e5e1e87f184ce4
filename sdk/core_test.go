package sdk

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/mortise/mortise/sdk/wire"
)

// A script plays the core's side of one stream, for one call.
type script struct {
	wire.Plugin_CallsServer
	next    *wire.CoreMessage
	answer  func(*wire.Read) *wire.Answer
	trips   [][]*wire.Read
	outcome *wire.Outcome
}

func (s *script) Context() context.Context { return context.Background() }

func (s *script) Recv() (*wire.CoreMessage, error) {
	if s.outcome != nil {
		return nil, io.EOF
	}
	return s.next, nil
}

func (s *script) Send(message *wire.PluginMessage) error {
	if s.outcome = message.GetOutcome(); s.outcome == nil {
		reads := message.GetReads().GetReads()
		s.trips = append(s.trips, reads)
		answers := &wire.Answers{Answers: Map(reads, s.answer)}
		s.next = &wire.CoreMessage{Message: &wire.CoreMessage_Answers{Answers: answers}}
	}
	return nil
}

const idPrefix = "0123456789012345678901"

var (
	ops   = &wire.Scope{Id: "ops-id", Kind: "channel", Name: "ops", Role: "operator"}
	alice = &wire.Principal{Id: "alice-id", Kind: Person, Username: "alice"}
	bob   = &wire.Principal{Id: "bob-id", Kind: Person, Username: "bob"}
)

type note struct {
	Record
	Text   string   `json:"text" mortise:"search"`
	Labels []string `json:"labels" mortise:"elements"`
	Parent string   `json:"parent,omitzero" mortise:"refers=notes"`
}

var notes = Collection[note]("notes", In("channel"), Read("viewer"), Write("operator"))

// storedNote is a note that bob wrote in ops.
func storedNote(id string) *wire.Record {
	return &wire.Record{
		Id:         id,
		Collection: "notes",
		ScopeId:    ops.GetId(),
		AuthorId:   bob.GetId(),
		Version:    1,
		Fields:     []byte(`{"text":"note ` + id + `"}`),
	}
}

func found(records ...*wire.Record) *wire.Answer {
	return &wire.Answer{Records: records, Scopes: []*wire.Scope{ops}, Principals: []*wire.Principal{bob}}
}

func answerGet(read *wire.Read) *wire.Answer { return found(storedNote(read.GetGet().GetId())) }

// play has alice call a tool in ops, where the guard has found the note "guarded".
func play(t *testing.T, tool *Tool, arguments string, answer func(*wire.Read) *wire.Answer) *script {
	t.Helper()
	return playCall(t, tool, callOf(tool, arguments), answer)
}

func callOf(tool *Tool, arguments string) *wire.Call {
	return &wire.Call{
		Tool:         tool.name,
		Arguments:    []byte(arguments),
		Caller:       alice,
		Scope:        ops,
		Record:       storedNote("guarded"),
		RecordAuthor: bob,
		RunId:        "run-id",
		Now:          time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC).UnixMicro(),
		IdPrefix:     idPrefix,
	}
}

func playCall(t *testing.T, tool *Tool, call *wire.Call, answer func(*wire.Read) *wire.Answer) *script {
	t.Helper()
	s := &script{answer: answer, next: &wire.CoreMessage{Message: &wire.CoreMessage_Call{Call: call}}}
	if err := compiled(t, notes, tool).Calls(s); err != nil {
		t.Fatal(err)
	}
	return s
}

func compiled(t *testing.T, parts ...Part) *server {
	t.Helper()
	server, err := New("test", "1.0.0", parts...).compile()
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func (s *script) expect(t *testing.T, trips int, result string) {
	t.Helper()
	if got := string(s.outcome.GetResult()); got != result {
		t.Errorf("the result is %s (error %v), want %s", got, s.outcome.GetError(), result)
	}
	if len(s.trips) != trips {
		t.Errorf("it took %d round trips, want %d", len(s.trips), trips)
	}
}

type none struct{}

type texts struct {
	Texts []string `json:"texts"`
}

func echo[T any](options ...ToolOption) *Tool {
	return Query("test.echo.v1", "Echo.", func(_ *Tx, in T) (T, error) { return in, nil }, options...)
}

// reader returns a tool whose result is the texts that read returns.
func reader(read func(tx *Tx) ([]string, error)) *Tool {
	return Query("test.read.v1", "Read.", func(tx *Tx, _ none) (texts, error) {
		got, err := read(tx)
		return texts{Texts: got}, err
	})
}

func writer(write func(tx *Tx), options ...ToolOption) *Tool {
	return Mutation("test.write.v1", "Write.", func(tx *Tx, _ none) (none, error) {
		write(tx)
		return none{}, nil
	}, options...)
}
