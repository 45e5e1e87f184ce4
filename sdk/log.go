package sdk

import "github.com/hashicorp/go-hclog"

// log writes JSON lines to standard error, which the core reads. It writes every
// level, since only the core knows which ones the operator wants.
var log = hclog.New(&hclog.LoggerOptions{JSONFormat: true, Level: hclog.Debug, DisableTime: true})

// Log returns a logger whose entries reach the core's log with their level and
// fields. A handler uses [Tx.Log] instead.
func Log() hclog.Logger { return log }

// Log is like the function [Log], and adds the call's tool and id to each entry.
func (tx *Tx) Log() hclog.Logger {
	return log.With("tool", tx.call.GetTool(), "call", tx.call.GetIdPrefix())
}
