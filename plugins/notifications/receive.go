package notifications

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"slices"

	"github.com/mortise/mortise/sdk"
)

// An arrival is a card on its way into a channel.
type arrival struct {
	Channel sdk.Scope
	// Card must be within the lengths that its tags state.
	Card card
	// State may be empty, which leaves it as it is, or else received.
	State state
	// Firing tells apart the alerts behind the card, if its sender lists them.
	Firing []string
	// Lenient is for a sender that repeats itself and reads no errors. A link or
	// an action that would be refused is left out with a note in the activity,
	// a resolution that has already happened changes nothing, and an alert
	// that is firing keeps none of the text that it had.
	Lenient bool
}

// A resolution says that a notification with a key has been resolved in a channel.
type resolution struct {
	sdk.Record
	Key   string `json:"key"`
	Count int    `json:"count"`
}

var resolutions = sdk.Collection[resolution]("resolutions",
	sdk.In("channel"), sdk.Read("viewer"), sdk.Write("operator"), sdk.Unique("key", "key"),
)

// receive makes a notification of a card, or updates the open one with its key.
// It returns nil for a lenient resolution that changes nothing.
//
// It makes one round trip at most, and none for a card with no key and no http
// action. A new notification is one row, and one more for each action's context.
func receive(tx *sdk.Tx, in arrival) (*notification, error) {
	found, err := survey(tx, in)
	if err != nil {
		return nil, err
	}
	var existing []button
	if found.open != nil {
		existing = withdrawLapsed(found.open.Actions, in.Firing)
	}
	vetting := vetting{lenient: in.Lenient, targets: found.targets}
	if in.Card, err = vetting.vet(in.Card, existing); err != nil {
		return nil, err
	}
	switch {
	case found.open != nil:
		revise(tx, found.open, in, vetting.note())
		return found.open, nil
	case found.resolvedBefore:
		return nil, nil
	default:
		return create(tx, in, vetting.note())
	}
}

// findings are what an arrival needs to know of its channel.
type findings struct {
	// open is the unresolved notification with the card's key, or nil.
	open           *notification
	resolvedBefore bool
	targets        []string
}

func survey(tx *sdk.Tx, in arrival) (found findings, err error) {
	var reads []func() error
	key := digest(in.Card.Key)
	if key != "" {
		reads = append(reads, func() (err error) {
			found.open, err = notifications.Key(in.Channel, "open", key).Lookup(tx)
			return err
		})
	}
	if key != "" && in.Lenient && in.State == resolved {
		reads = append(reads, func() error {
			earlier, err := resolutions.Key(in.Channel, "key", key).Lookup(tx)
			found.resolvedBefore = earlier != nil
			return err
		})
	}
	if slices.ContainsFunc(in.Card.Actions, func(a action) bool { return a.Type == httpAction }) {
		reads = append(reads, func() (err error) {
			found.targets, err = tx.Targets(in.Channel)
			return err
		})
	}
	err = tx.Together(reads...)
	return found, err
}

// digest stands for a key, which may be longer than an index allows.
func digest(key string) string {
	if key == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(key))
	return base64.RawStdEncoding.EncodeToString(sum[:])
}

func create(tx *sdk.Tx, in arrival, note string) (*notification, error) {
	draft := notification{
		Record:     sdk.Record{Scope: in.Channel},
		Key:        in.Card.Key,
		OpenKey:    digest(in.Card.Key),
		FirstState: cmp.Or(in.State, received),
	}
	draft.take(tx, in)
	if draft.Title == "" {
		return nil, sdk.Errorf(sdk.InvalidArgument, "a new notification needs text, or a card with a title")
	}
	draft.enter(tx, draft.FirstState)
	n := notifications.Insert(tx, in.Channel, draft)
	if note != "" {
		n.log(tx, step{Event: noted, Note: note})
	}
	return n, nil
}

// revise ignores a state that lies behind, so an alert that repeats does not
// undo its acknowledgement. Its publisher may say that it has begun to fire. A
// card with nothing new leaves the notification alone, and so wakes no watcher.
func revise(tx *sdk.Tx, n *notification, in arrival, note string) {
	before, event := *n, repeated
	if n.take(tx, in); !n.looksLike(&before) {
		event = updated
	}
	if n.State.leadsTo(in.State) || (n.State == received && in.State == firing) {
		n.enter(tx, in.State)
		event = stateChanged
	}
	if event != repeated {
		notifications.Update(tx, n)
	}
	n.log(tx, step{Event: event, Note: note})
}
