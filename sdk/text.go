package sdk

import "github.com/mortise/mortise/internal/inert"

// Inert returns text that cannot steer a terminal or reorder what is shown
// around it. Newlines, tabs and emoji joiners stay.
//
// Every string in a tool's result passes through it, unless the tool is
// [Verbatim]. What is stored stays as it was sent.
func Inert(text string) string { return inert.Text(text) }
