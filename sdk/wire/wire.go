// Package wire is the protocol between the Mortise core and a plugin process:
// the messages of plugin.proto, and what both sides need to find each other.
// Plugins written in Go use package sdk and never see it.
package wire

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// ProtocolVersion rises when a change to plugin.proto would break a plugin.
const ProtocolVersion = 1

// Limits of the protocol.
const (
	// MaxMessageBytes bounds one message in either direction.
	MaxMessageBytes = 16 << 20
	// MaxWrites bounds the writes that one call stages.
	MaxWrites = 1000
	// MaxReads bounds the reads of one round trip.
	MaxReads = 256
)

// IDAlphabet holds the characters of an id, in rising order.
const IDAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"

// IDLength is the length of every id.
const IDLength = 24

// NthID returns the nth id of the call with the given prefix, for n below 1024.
func NthID(prefix string, n int) string {
	const base = len(IDAlphabet)
	return prefix + string([]byte{IDAlphabet[n/base%base], IDAlphabet[n%base]})
}

// IsID reports whether text has the shape of an id. No name has that shape.
func IsID(text string) bool {
	return len(text) == IDLength && text[0] == '0' && strings.Trim(text, IDAlphabet) == ""
}

// FoldName returns a scope's name or a username as the core stores it.
func FoldName(name string) string {
	return norm.NFC.String(strings.ToLower(strings.TrimLeft(strings.TrimSpace(name), "#@")))
}
