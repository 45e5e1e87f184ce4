package relay

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/records"
	"github.com/mortise/mortise/sdk/wire"
)

// stage checks a handler's writes, in order, and adds them to the draft.
func (x *exchange) stage(ctx context.Context, writes []*wire.Write) error {
	if len(writes) > 0 && !x.Tool.Mutates {
		return x.misconduct(errors.New("a query returned writes"))
	}
	if len(writes) > wire.MaxWrites {
		return fault.New(fault.TooLarge, "the call would make %d writes, and the limit is %d", len(writes),
			wire.MaxWrites)
	}
	for _, write := range writes {
		switch err := x.write(ctx, write); {
		case err == nil:
		case isFault(err) || ctx.Err() != nil || database.Down(err):
			return err
		default:
			return x.misconduct(err)
		}
	}
	return nil
}

func (x *exchange) write(ctx context.Context, write *wire.Write) error {
	if id, creates := newID(write); creates {
		if err := x.claimID(id); err != nil {
			return err
		}
	}
	plugin := x.plugin.Name
	switch w := write.Write.(type) {
	case *wire.Write_Insert:
		return writeRecord(ctx, x, w.Insert, x.Records.Insert)
	case *wire.Write_Update:
		return writeRecord(ctx, x, w.Update, x.Records.Update)
	case *wire.Write_Delete:
		return writeRecord(ctx, x, w.Delete, x.Records.Delete)
	case *wire.Write_Increment:
		return writeRecord(ctx, x, w.Increment, x.Records.Increment)
	case *wire.Write_CreateScope:
		return x.Rights.CreateScope(ctx, plugin, w.CreateScope)
	case *wire.Write_ChangeScope:
		return x.Rights.ChangeScope(ctx, plugin, w.ChangeScope)
	case *wire.Write_DeleteScope:
		return x.Rights.DeleteScope(ctx, plugin, w.DeleteScope.Id)
	case *wire.Write_SetGrant:
		return x.Rights.SetGrant(ctx, plugin, w.SetGrant)
	case *wire.Write_RevokeGrant:
		return x.Rights.RevokeGrant(ctx, plugin, w.RevokeGrant.ScopeId, w.RevokeGrant.Principal)
	case *wire.Write_Join:
		return x.Rights.Join(ctx, plugin, w.Join.ScopeId)
	case *wire.Write_MintToken:
		return x.mintToken(ctx, w.MintToken)
	case *wire.Write_CreatePerson:
		return x.createPerson(ctx, w.CreatePerson)
	case *wire.Write_SetEnabled:
		return x.setEnabled(ctx, w.SetEnabled)
	case *wire.Write_EndSignIns:
		return x.endSignIns(ctx, w.EndSignIns)
	case *wire.Write_RevokeToken:
		return x.Rights.RevokeToken(ctx, plugin, w.RevokeToken)
	case *wire.Write_Deliver:
		return x.deliver(ctx, w.Deliver)
	case *wire.Write_SendMail:
		return x.sendMail(ctx, w.SendMail)
	case *wire.Write_FollowUp:
		return x.followUp(w.FollowUp)
	}
	return errors.New("it returned a write that this version of Mortise does not know")
}

// newID returns the id of what a write may create.
func newID(write *wire.Write) (id string, creates bool) {
	switch w := write.Write.(type) {
	case *wire.Write_Insert:
		return w.Insert.Id, true
	case *wire.Write_Increment:
		return w.Increment.Id, w.Increment.Key != nil
	case *wire.Write_CreateScope:
		return w.CreateScope.Id, true
	case *wire.Write_MintToken:
		return w.MintToken.Id, true
	case *wire.Write_CreatePerson:
		return w.CreatePerson.Id, true
	case *wire.Write_Deliver:
		return w.Deliver.Id, true
	case *wire.Write_SendMail:
		return w.SendMail.Id, true
	case *wire.Write_FollowUp:
		return w.FollowUp.Id, true
	}
	return "", false
}

// claimID makes sure, with no lookup, that nothing else has an id.
func (x *exchange) claimID(id string) error {
	if !wire.IsID(id) || !strings.HasPrefix(id, x.idPrefix) || x.usedIDs[id] {
		return fmt.Errorf("the id %.40q is used twice, or is not made from the call's prefix", id)
	}
	if x.usedIDs == nil {
		x.usedIDs = map[string]bool{}
	}
	x.usedIDs[id] = true
	return nil
}

func (x *exchange) mintToken(ctx context.Context, w *wire.MintToken) error {
	if w.ResultField == "" {
		return errors.New("it minted a token and named no member of the result for it")
	}
	secret, err := x.Rights.MintToken(ctx, x.plugin.Name, w)
	x.Reveal(w.ResultField, secret)
	return err
}

func (x *exchange) createPerson(ctx context.Context, w *wire.CreatePerson) error {
	if err := x.Rights.Permits(x.plugin.Manifest, wire.Permission_PERMISSION_PEOPLE); err != nil {
		return err
	}
	return x.Rights.Enroll(ctx, &identity.Principal{
		ID:          w.Id,
		Kind:        identity.Person,
		Username:    w.Username,
		DisplayName: w.DisplayName,
		Email:       w.Email,
	})
}

// managedPerson returns a person whose account the plugin may change.
func (x *exchange) managedPerson(ctx context.Context, name string) (*identity.Principal, error) {
	if err := x.Rights.Permits(x.plugin.Manifest, wire.Permission_PERMISSION_PEOPLE); err != nil {
		return nil, err
	}
	return x.Directory.Require(ctx, x.Draft, identity.Person, name)
}

func (x *exchange) setEnabled(ctx context.Context, w *wire.SetEnabled) error {
	person, err := x.managedPerson(ctx, w.Principal)
	if err == nil && w.Enabled {
		err = x.Rights.MayEnable(person)
	}
	if err != nil {
		return err
	}
	if person.Admin && !w.Enabled {
		// The check for the last administrator reads what is stored, and
		// would not see an earlier write of this call.
		if x.disabledAdmin {
			return fault.New(fault.Conflict, "one call may disable only one administrator")
		}
		x.disabledAdmin = true
	}
	_, err = x.Directory.Change(ctx, x.Draft, person, func(p *identity.Principal) { p.Enabled = w.Enabled })
	return err
}

func (x *exchange) endSignIns(ctx context.Context, w *wire.EndSignIns) error {
	person, err := x.managedPerson(ctx, w.Principal)
	if err == nil {
		x.Directory.EndSignIns(x.Draft, person)
	}
	return err
}

// writeRecord stages a write to one of the plugin's own collections.
func writeRecord[W interface{ GetCollection() string }](
	ctx context.Context, x *exchange, write W, stage func(context.Context, *records.Collection, W) error,
) error {
	c := x.plugin.Own[write.GetCollection()]
	if c == nil {
		return fmt.Errorf("its manifest does not let it write the collection %.80q", write.GetCollection())
	}
	return stage(ctx, c, write)
}
