package sdk

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mortise/mortise/sdk/wire"
)

func TestInsertReturnsTheWholeRecordWithoutARoundTrip(t *testing.T) {
	type input struct {
		Channel Scope  `json:"channel"`
		Text    string `json:"text"`
	}
	add := Mutation("test.add.v1", "Add.", func(tx *Tx, in input) (*note, error) {
		return notes.Insert(tx, in.Channel, note{Text: in.Text}), nil
	})
	s := play(t, add, `{"channel":"#OPS","text":"a\u001bb"}`, nil)
	s.expect(t, 0, `{"id":"`+idPrefix+`00","scope":"ops","author":"alice","run_id":"run-id",`+
		`"created_at":"2030-01-02T03:04:05Z","updated_at":"2030-01-02T03:04:05Z","text":"a␛b","labels":[]}`)
	insert := s.outcome.GetWrites()[0].GetInsert()
	if insert.GetScopeId() != ops.GetId() || string(insert.GetFields()) != `{"text":"a\u001bb"}` {
		t.Errorf("it staged %v, want only the text, as it was sent, in ops", insert)
	}
}

func TestGuardedAndExpandedRecordsNeedNoRoundTrip(t *testing.T) {
	tool := reader(func(tx *Tx) ([]string, error) {
		guarded, errGuarded := notes.Get(tx, "guarded")
		child, errChild := notes.Get(tx, "child", "parent")
		parent, errParent := notes.Get(tx, "parent")
		describe := func(n *note) string { return n.Text + " by " + n.Author.Username + " in " + n.Scope.Name }
		return Map([]*note{guarded, child, parent}, describe), errors.Join(errGuarded, errChild, errParent)
	})
	play(t, tool, `{}`, func(read *wire.Read) *wire.Answer {
		answer := answerGet(read)
		answer.Related = []*wire.Record{storedNote("parent")}
		return answer
	}).expect(t, 1, `{"texts":["note guarded by bob in ops","note child by bob in ops","note parent by bob in ops"]}`)
}

func TestTogetherSharesRoundTrips(t *testing.T) {
	got := make([]string, 3)
	tool := reader(func(tx *Tx) ([]string, error) {
		getInto := func(i int, ids ...string) func() error {
			return func() error {
				for _, id := range ids {
					n, err := notes.Get(tx, id)
					if err != nil {
						return err
					}
					got[i] += n.Text + ";"
				}
				return nil
			}
		}
		nested := func() error { return tx.Together(getInto(1, "c"), getInto(2, "d", "e")) }
		if err := tx.Together(getInto(0, "a", "b"), nested); err != nil {
			return nil, err
		}
		return got, getInto(1, "f")()
	})
	play(t, tool, `{}`, answerGet).expect(t, 3, `{"texts":["note a;note b;","note c;note f;","note d;note e;"]}`)
}

func TestTogetherSplitsWhatOneRoundTripCannotHold(t *testing.T) {
	tool := reader(func(tx *Tx) ([]string, error) {
		var steps []func() error
		for i := range wire.MaxReads + 1 {
			steps = append(steps, func() error {
				if n, err := notes.Get(tx, fmt.Sprint(i)); err != nil || n.ID != fmt.Sprint(i) {
					return fmt.Errorf("step %d got %v: %w", i, n, err)
				}
				return nil
			})
		}
		return nil, tx.Together(steps...)
	})
	play(t, tool, `{}`, answerGet).expect(t, 2, `{"texts":[]}`)
}

func TestAllFollowsCursorsToTheEnd(t *testing.T) {
	tool := reader(func(tx *Tx) ([]string, error) {
		all, err := notes.In(tx.Scope()).Where("labels", Has, "bug").All(tx)
		return Map(all, func(n *note) string { return n.ID }), err
	})
	play(t, tool, `{}`, func(read *wire.Read) *wire.Answer {
		next := read.GetRange().GetPaging().GetCursor() + "x"
		answer := found(storedNote(next))
		answer.NextCursor, answer.HasMore = next, len(next) < 3
		return answer
	}).expect(t, 3, `{"texts":["x","xx","xxx"]}`)
}

func TestValuesComeBackExactlyAndInUTC(t *testing.T) {
	type values struct {
		Integer int64          `json:"integer"`
		Loose   map[string]any `json:"loose"`
		At      time.Time      `json:"at"`
		Text    string         `json:"text"`
	}
	const numbers = `{"integer":9007199254740993,"loose":{"n":[9007199254740993]},`
	const same = numbers + `"at":"2030-01-02T03:00:00Z",`
	arguments := numbers + `"at":"2030-01-02T05:00:00+02:00","text":"\u0007"}`
	play(t, echo[values](), arguments, nil).expect(t, 0, same+`"text":"␇"}`)
	play(t, echo[values](Verbatim()), arguments, nil).expect(t, 0, same+`"text":"\u0007"}`)
}

func TestOnlyAskingTheTimeForbidsCaching(t *testing.T) {
	clock := reader(func(tx *Tx) ([]string, error) { return []string{tx.Now().String()}, nil })
	if !play(t, clock, `{}`, nil).outcome.GetUsedClock() || play(t, echo[none](), `{}`, nil).outcome.GetUsedClock() {
		t.Error("used_clock does not follow tx.Now")
	}
}

func TestAFailedCallSaysWhyAndWritesNothing(t *testing.T) {
	type timed struct {
		Since time.Time `json:"since"`
	}
	get := func(tx *Tx) error {
		_, err := notes.Get(tx, "a")
		return err
	}
	failing := func(fail func(tx *Tx) error) *Tool {
		return reader(func(tx *Tx) ([]string, error) { return nil, fail(tx) })
	}
	cases := map[string]struct {
		tool    *Tool
		code    Code
		message string
	}{
		"a panic": {writer(func(tx *Tx) { notes.Delete(tx, "a"); panic("boom") }), Internal, "panic: boom"},
		"a panic in a step": {failing(func(tx *Tx) error {
			return tx.Together(func() error { return get(tx) }, func() error { panic("boom") })
		}), Internal, "panic: boom"},
		"a failed step": {failing(func(tx *Tx) error {
			return tx.Together(func() error { return get(tx) }, func() error { return Errorf(Conflict, "no") })
		}), Conflict, "no"},
		"a plain error":    {failing(func(*Tx) error { return errors.New("disk \xff") }), Internal, "disk \ufffd"},
		"a named argument": {failing(func(*Tx) error { return Invalid("url", "odd") }), InvalidArgument, "url: odd"},
		"a missing record": {failing(get), NotFound, `"a"`},
		"a malformed time": {echo[timed](), InvalidArgument, "since: must be an RFC 3339 time"},
		"a write in a query": {
			failing(func(tx *Tx) error { notes.Delete(tx, "a"); return nil }), Internal, "sdk.Mutation",
		},
		"too many writes": {writer(func(tx *Tx) {
			for range wire.MaxWrites + 1 {
				notes.Insert(tx, tx.Scope(), note{})
			}
		}), TooLarge, "1000"},
		"no result": {
			Query("test.nil.v1", "Nil.", func(*Tx, none) (*none, error) { return nil, nil }), Internal, "neither",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			findNothing := func(*wire.Read) *wire.Answer { return found() }
			outcome := play(t, c.tool, `{"since":"yesterday"}`, findNothing).outcome
			failure := outcome.GetError()
			if Code(failure.GetCode()) != c.code || !strings.Contains(failure.GetMessage(), c.message) {
				t.Errorf("it failed with %v, want %s and %q", failure, c.code, c.message)
			}
			if len(outcome.GetWrites()) > 0 {
				t.Errorf("it staged %v", outcome.GetWrites())
			}
		})
	}
}
