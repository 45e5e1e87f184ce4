package sdk

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mortise/mortise/sdk/wire"
)

// A FollowUp is a later call of a mutation of this plugin, or of one that it
// needs. It runs exactly once, as the same caller and in the same run. It is
// confined to this call's scope, which its arguments need not name.
type FollowUp struct {
	// Tool is a versioned name.
	Tool string
	// Arguments are usually the tool's input struct. Nil means none.
	Arguments any
}

func (f FollowUp) toWire(tx *Tx) *wire.FollowUp {
	return &wire.FollowUp{Tool: f.Tool, Arguments: tx.encodeObject(f.Arguments)}
}

// Queue stages a follow-up for right after the commit, and returns its id.
func (tx *Tx) Queue(followUp FollowUp) string { return tx.QueueAt(time.Time{}, followUp) }

// QueueAt is like [Tx.Queue], for a given time. The follow-up has the rights
// that the caller has by then.
func (tx *Tx) QueueAt(at time.Time, followUp FollowUp) string {
	queued := &wire.QueueFollowUp{Id: tx.newID(), Call: followUp.toWire(tx), At: timeToWire(at)}
	tx.stage(&wire.Write{Write: &wire.Write_FollowUp{FollowUp: queued}})
	return queued.GetId()
}

// Targets returns the names of the targets that are open to a scope.
func (tx *Tx) Targets(scope Scope) ([]string, error) {
	answer, err := tx.read(&wire.Read{Read: &wire.Read_Targets{Targets: &wire.FindTargets{ScopeId: scope.ID}}})
	return answer.GetTargets(), err
}

// A Delivery is JSON that the core posts after the commit, at most once.
type Delivery struct {
	// Target names an address that an administrator opened to the call's scope.
	Target string
	// Body must encode as an object, to which the core adds "actor".
	Body any
	// Sealed holds more members of the body, which only the core can fill in.
	Sealed map[string]SealedField
	// Then, if set, runs once the outcome is known, and finds it in [Tx.Delivered].
	Then FollowUp
	// Report makes the call, and any replay, wait briefly for the outcome. The
	// tool's result should embed a [Report] for the core to fill in.
	Report bool
}

// A SealedField names a sealed field of a record in the call's scope.
type SealedField struct {
	record Ref
	field  string
}

// A Ref names a record.
type Ref struct {
	collection string
	id         string
}

// Ref names one of the collection's records, without reading it.
func (r *Records[T]) Ref(id string) Ref { return Ref{collection: r.name, id: id} }

// Sealed names one of the record's sealed fields, for [Delivery.Sealed].
func (r Ref) Sealed(field string) SealedField { return SealedField{record: r, field: field} }

// A Report is where the core puts a delivery's outcome in a tool's result.
type Report struct {
	Status   string `json:"status,omitzero" jsonschema:"succeeded, failed or pending"`
	Response string `json:"response,omitzero" jsonschema:"The start of the target's answer"`
	Reason   string `json:"reason,omitzero" jsonschema:"Why it failed"`
}

// Deliver stages a delivery and returns its id, which the target gets as its
// Idempotency-Key.
func (tx *Tx) Deliver(delivery Delivery) string {
	deliver := &wire.Deliver{
		Id:     tx.newID(),
		Target: delivery.Target,
		Body:   tx.encodeObject(delivery.Body),
		Report: delivery.Report,
	}
	for _, member := range slices.Sorted(maps.Keys(delivery.Sealed)) {
		sealed := delivery.Sealed[member]
		deliver.Sealed = append(deliver.Sealed, &wire.SealedMember{
			Member:     member,
			Collection: sealed.record.collection,
			Id:         sealed.record.id,
			Field:      sealed.field,
		})
	}
	if delivery.Then.Tool != "" {
		deliver.Then = delivery.Then.toWire(tx)
	}
	tx.stage(&wire.Write{Write: &wire.Write_Deliver{Deliver: deliver}})
	return deliver.GetId()
}

// The ways that a delivery ends.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	// Unknown says that it may have reached its target, and is not sent again.
	Unknown = "unknown"
)

// A Receipt says what became of a [Delivery].
type Receipt struct {
	// ID is what [Tx.Deliver] returned.
	ID string
	// Outcome is [Succeeded], [Failed] or [Unknown].
	Outcome    string
	HTTPStatus int
	// Response is the start of the target's answer, with secrets blanked.
	Response string
	Reason   string
}

// Delivered returns the receipt of the delivery that this call follows up, and
// whether there is one.
func (tx *Tx) Delivered() (Receipt, bool) {
	delivery := tx.call.GetDelivery()
	return Receipt{
		ID:         delivery.GetId(),
		Outcome:    delivery.GetOutcome(),
		HTTPStatus: int(delivery.GetHttpStatus()),
		Response:   delivery.GetResponse(),
		Reason:     delivery.GetReason(),
	}, delivery != nil
}

// A Mail is plain text for a person.
type Mail struct {
	// To is a username or an id.
	To      string
	Subject string
	Text    string
	// About is a record that they must be able to read when the mail is sent.
	// Without one, they must be able to see the call's scope.
	About Ref
}

// SendMail stages a mail. It is sent at least once, if there is a mail server
// and the person has an address.
func (tx *Tx) SendMail(mail Mail) {
	tx.stage(&wire.Write{Write: &wire.Write_SendMail{SendMail: &wire.SendMail{
		Id:         tx.newID(),
		Recipient:  mail.To,
		Subject:    mail.Subject,
		Text:       mail.Text,
		Collection: mail.About.collection,
		RecordId:   mail.About.id,
	}}})
}

// encodeObject takes nil for the empty object.
func (tx *Tx) encodeObject(value any) []byte {
	if value == nil {
		return []byte("{}")
	}
	encoded, err := json.Marshal(value, inUTC, json.Deterministic(true))
	tx.fail(err)
	return encoded
}
