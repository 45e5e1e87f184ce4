package call

import (
	"crypto/hmac"
	"crypto/sha256"

	"github.com/mortise/mortise/core/access"
	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/identity"
	"github.com/mortise/mortise/core/schema"
	"github.com/mortise/mortise/sdk/wire"
)

// find checks that the tool is in the caller's list. By name, a tool that is
// not is unknown. A route is public knowledge, so there the caller learns why.
func (c *call) find(caller *identity.Caller) error {
	if c.job != nil && c.tool != nil && c.tool.Mutates {
		return nil // A follow-up's audience was checked when it was queued.
	}
	// A publishing token works only at the routes that are declared for it.
	named := c.Via == ViaName
	offered := c.job == nil && c.tool != nil && (!named || caller.Principal.Kind != identity.Publisher) &&
		c.Narrowing.Keeps(c.tool) &&
		(!c.tool.Unlisted || !named || caller.Door != identity.DoorMCP)
	if offered {
		err := access.ViewerOf(caller).Sees(c.tool.Audience)
		if err == nil {
			return access.MayCall(caller, c.tool.Mutates)
		}
		if c.Via == ViaRoute {
			return err
		}
	}
	unknown := fault.New(fault.NotFound, "unknown tool %s; list the tools to see which you have", schema.Name(c.Tool))
	unknown.UnknownTool = true
	return unknown
}

// validate checks the arguments, and takes the core's own out of them.
func (c *call) validate() error {
	if c.Unreadable != nil {
		return c.Unreadable
	}
	if c.Arguments == nil {
		c.Arguments = schema.Arguments{}
	}
	c.tool.DefaultScope(c.Arguments, c.Caller.Credential.ScopeID)
	if err := c.tool.Input.Accept(c.Arguments); err != nil {
		return err
	}
	if c.tool.Feed {
		c.takeWait()
	}
	if !c.tool.Mutates {
		return nil
	}

	c.key = take[string](c.Arguments, catalog.KeyArgument)
	if c.key == "" && c.Caller.Principal.Kind == identity.Agent && c.job == nil {
		return fault.New(fault.InvalidArgument, "idempotency_key is required (on REST, the Idempotency-Key header): "+
			"make up a unique one for each change, and send the same one when you retry")
	}
	if c.tool.Destructive && !take[bool](c.Arguments, catalog.ConfirmArgument) {
		return fault.New(fault.ConfirmationRequired, "%s is destructive, and needs confirm: true", c.tool.Portable)
	}
	c.runID = take[string](c.Arguments, catalog.RunArgument)
	if c.key != "" {
		c.takeFingerprint()
	}
	return nil
}

// takeFingerprint hashes all that makes one call differ from another.
func (c *call) takeFingerprint() {
	if c.tool.Guard != nil {
		for _, name := range c.tool.Guard.Path {
			if text, given := c.Arguments[name].(string); given {
				c.Arguments[name] = wire.FoldName(text)
			}
		}
	}
	hash := hmac.New(sha256.New, c.options.FingerprintKey)
	hash.Write([]byte(c.tool.Name + "\x00" + c.runID + "\x00"))
	hash.Write(c.Arguments.JSON())
	c.fingerprint = hash.Sum(nil)[:16]
}

func take[T any](arguments schema.Arguments, name string) T {
	value, _ := arguments[name].(T)
	delete(arguments, name)
	return value
}
