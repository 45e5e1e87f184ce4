// Package plugins lists the plugins that are compiled into the mortise binary.
// Each runs as a child process and uses the public SDK alone, so it has no
// power that another plugin cannot be given.
package plugins

import (
	"github.com/mortise/mortise/plugins/admin"
	"github.com/mortise/mortise/plugins/bridge"
	"github.com/mortise/mortise/plugins/channels"
	"github.com/mortise/mortise/plugins/messages"
	"github.com/mortise/mortise/plugins/notifications"
	"github.com/mortise/mortise/sdk"
)

// Bundled returns the plugins, each after those that it needs.
func Bundled() []*sdk.Plugin {
	return []*sdk.Plugin{channels.Plugin(), messages.Plugin(), notifications.Plugin(), admin.Plugin(), bridge.Plugin()}
}
