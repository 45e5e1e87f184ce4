package mcp

import (
	"cmp"
	"net/http"
	"slices"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
)

// versions lists the protocol versions that the door speaks, newest first.
var versions = []string{
	mcpgo.ProtocolVersion20260728,
	mcpgo.ProtocolVersion20251125,
	mcpgo.ProtocolVersion20250618,
}

// checkVersion applies the rules of the version that a message claims. One that
// claims none is legacy, since clients send no header with initialize, and nor
// does a plain curl.
func checkVersion(header http.Header, m *message) error {
	inHeader, inBody := header.Get(mcpgo.HeaderProtocolVersion), m.Params.Meta.Version
	version := cmp.Or(inHeader, inBody)

	switch {
	case inBody != "" && inBody != version:
		return refuse(mcpgo.HEADER_MISMATCH,
			"the MCP-Protocol-Version header says %.100q, but _meta says %.100q", inHeader, inBody)
	case version != "" && !slices.Contains(versions, version):
		unsupported := mcpgo.UnsupportedProtocolVersionError{Version: version, Supported: versions}
		return refusal(unsupported.JSONRPCError().Error)
	case mcpgo.IsModernProtocol(version) && !m.isNotification():
		return checkModern(header, m)
	default:
		return nil
	}
}

// checkModern demands what takes the place of a handshake: the version and the
// client's capabilities in the body, and routing headers that agree with it.
func checkModern(header http.Header, m *message) error {
	meta := m.Params.Meta
	switch {
	case header.Get(mcpgo.HeaderProtocolVersion) == "":
		return refuse(mcpgo.HEADER_MISMATCH, "the MCP-Protocol-Version header is missing")
	case meta.Version == "":
		return refuse(mcpgo.INVALID_PARAMS, "params._meta lacks %q", mcpgo.MetaKeyProtocolVersion)
	case meta.Capabilities == nil:
		return refuse(mcpgo.INVALID_PARAMS, "params._meta lacks %q", mcpgo.MetaKeyClientCapabilities)
	}

	name := func() (string, bool) {
		if m.Method == mcpgo.MethodResourcesRead {
			return m.Params.URI, true
		}
		return m.Params.Name, true
	}
	if err := mcpgo.ValidateStandardHeadersFunc(header.Get, meta.Version, m.Method, name); err != nil {
		return refuse(mcpgo.HEADER_MISMATCH, "%.400v", err)
	}
	return nil
}
