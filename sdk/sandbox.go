package sdk

import (
	"os"

	"github.com/mortise/mortise/sdk/wire"
)

// A Sandbox is a [Part] that asks the operator for more of the machine than
// memory and time. Several of them add up.
type Sandbox struct {
	// Network allows outgoing connections, and brings the machine's certificates,
	// resolver files and proxy settings.
	Network bool
	// Directory gives the plugin a [Directory].
	Directory bool
	// Programs allows running the system's programs, inside the same sandbox.
	Programs bool
	// MemoryMiB replaces the ceiling of 512 MiB.
	MemoryMiB uint32
}

func (s Sandbox) declare(d *declaration) {
	asked := d.manifest.GetSandbox()
	d.manifest.Sandbox = &wire.Sandbox{
		Network:   s.Network || asked.GetNetwork(),
		Directory: s.Directory || asked.GetDirectory(),
		Programs:  s.Programs || asked.GetPrograms(),
		MemoryMib: max(s.MemoryMiB, asked.GetMemoryMib()),
	}
}

// Directory returns the path of the plugin's own directory on this node, which
// outlasts restarts and upgrades. It is empty unless a [Sandbox] asks for one.
func Directory() string { return os.Getenv("MORTISE_PLUGIN_DIR") }
