package sdk

import (
	"errors"
	"iter"
	"slices"

	"github.com/mortise/mortise/sdk/wire"
)

// Together runs the steps so that their reads share round trips: the first
// reads of all the steps go as one, from one snapshot, then the second ones,
// and so on. Only one step runs at a time, so they need no locks. Together
// returns the first error, and further reads of the other steps then fail.
func (tx *Tx) Together(steps ...func() error) error {
	ask := tx.ask
	tasks := make([]*task, len(steps))
	for i, step := range steps {
		tasks[i] = newTask(step)
	}
	defer func() {
		for _, t := range tasks {
			tx.ask = t.ask
			t.stop()
		}
		tx.ask = ask
	}()
	for {
		var reads []*wire.Read
		for _, t := range tasks {
			tx.ask = t.ask
			if t.reads, _ = t.resume(); t.err != nil {
				return t.err
			}
			reads = append(reads, t.reads...)
		}
		if len(reads) == 0 {
			return nil
		}
		var answers []*wire.Answer
		for trip := range slices.Chunk(reads, wire.MaxReads) {
			answered, err := ask(trip)
			if err != nil {
				return err
			}
			answers = append(answers, answered...)
		}
		for _, t := range tasks {
			t.answers, answers = answers[:len(t.reads)], answers[len(t.reads):]
		}
	}
}

// A task is a step as a coroutine, which pauses whenever it reads.
type task struct {
	resume  func() ([]*wire.Read, bool)
	stop    func()
	pause   func([]*wire.Read) bool
	reads   []*wire.Read
	answers []*wire.Answer
	err     error
}

func newTask(step func() error) *task {
	t := &task{}
	t.resume, t.stop = iter.Pull(func(pause func([]*wire.Read) bool) {
		t.pause = pause
		t.err = step()
	})
	return t
}

func (t *task) ask(reads []*wire.Read) ([]*wire.Answer, error) {
	if !t.pause(reads) {
		return nil, errors.New("another step has failed")
	}
	return t.answers, nil
}
