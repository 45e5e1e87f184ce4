package rehearsal

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/sdk/wire"
)

// A stream stands between the core and the handlers. It holds back a mutation's
// first outcome and gives the handler the same call and the same answers again.
type stream struct {
	wire.Plugin_CallsServer
	stage *stage
	// take is nil unless the present call is being rehearsed.
	take     *take
	external bool
	// next, if set, is what the handler receives in place of the core's message.
	next *wire.CoreMessage
}

// A take is what is known of the mutation being rehearsed.
type take struct {
	call   *wire.CoreMessage
	before traces
	// reads and answers are those of the first run that the second has yet to repeat.
	reads   []*wire.Read
	answers []*wire.Answer
	// first is the first run's outcome, once there is one.
	first   *wire.Outcome
	strayed bool
}

func (s *stream) Recv() (*wire.CoreMessage, error) {
	if next := s.next; next != nil {
		s.next = nil
		return next, nil
	}
	message, err := s.Plugin_CallsServer.Recv()
	switch tool := s.stage.tools[message.GetCall().GetTool()]; {
	case tool.GetExternal():
		s.external = true
		s.stage.witness.externalBegan.Add(1)
	case tool.GetKind() == wire.ToolKind_TOOL_KIND_MUTATION:
		s.take = &take{call: message, before: s.stage.witness.look()}
	case s.take != nil:
		s.take.answers = append(s.take.answers, message.GetAnswers().GetAnswers()...)
	}
	return message, err
}

func (s *stream) Send(message *wire.PluginMessage) error {
	t, outcome := s.take, message.GetOutcome()
	switch {
	case t == nil:
	case t.first == nil && outcome == nil:
		t.reads = append(t.reads, message.GetReads().GetReads()...)
	case t.first == nil:
		t.first, s.next = outcome, t.call
		return nil
	case outcome == nil:
		s.next = t.answerAgain(message.GetReads())
		return nil
	default:
		message = &wire.PluginMessage{Message: &wire.PluginMessage_Outcome{Outcome: s.judge(outcome)}}
	}
	if outcome != nil {
		s.endCall()
	}
	return s.Plugin_CallsServer.Send(message)
}

func (s *stream) endCall() {
	if s.external {
		s.stage.witness.externalEnded.Add(1)
	}
	s.take, s.external = nil, false
}

// judge returns the outcome that the core is to get.
func (s *stream) judge(second *wire.Outcome) *wire.Outcome {
	fault := cmp.Or(s.stage.witness.since(s.take.before), s.take.difference(second))
	if fault == "" {
		return second
	}
	message := fmt.Sprintf("%s %s: %s", s.take.call.GetCall().GetTool(), Verdict, fault)
	return &wire.Outcome{Error: &wire.Error{Code: "internal", Message: message}}
}

// answerAgain answers from the first run, so that other commits make no difference.
func (t *take) answerAgain(reads *wire.Reads) *wire.CoreMessage {
	answers := &wire.Answers{}
	for _, read := range reads.GetReads() {
		i := slices.IndexFunc(t.reads, func(first *wire.Read) bool { return proto.Equal(first, read) })
		if i < 0 {
			t.strayed = true
			answers.Answers = append(answers.Answers, &wire.Answer{Error: &wire.Error{Code: "internal"}})
			continue
		}
		answers.Answers = append(answers.Answers, t.answers[i])
		t.reads, t.answers = slices.Delete(t.reads, i, i+1), slices.Delete(t.answers, i, i+1)
	}
	return &wire.CoreMessage{Message: &wire.CoreMessage_Answers{Answers: answers}}
}

// difference describes how the second run differs from the first, if it does.
// Of errors it compares the codes, since a panic's message holds addresses.
func (t *take) difference(second *wire.Outcome) string {
	const advice = "; take the time from tx.Now, and keep state in records"
	sameWrite := func(a, b *wire.Write) bool { return proto.Equal(a, b) }
	switch first := t.first; {
	case t.strayed || len(t.reads) > 0:
		return "its second run read something else" + advice
	case first.GetError().GetCode() != second.GetError().GetCode():
		return fmt.Sprintf("it ended with %s and then with %s%s", ending(first), ending(second), advice)
	case string(first.GetResult()) != string(second.GetResult()):
		return fmt.Sprintf("it returned %.300s and then %.300s%s", first.GetResult(), second.GetResult(), advice)
	case !slices.EqualFunc(first.GetWrites(), second.GetWrites(), sameWrite):
		return "its second run staged other writes" + advice
	default:
		return ""
	}
}

func ending(outcome *wire.Outcome) string { return cmp.Or(outcome.GetError().GetCode(), "success") }
