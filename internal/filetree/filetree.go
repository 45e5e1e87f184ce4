// Package filetree tells whether the files under a directory have changed.
package filetree

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// State returns text that changes when a file under root is made, written or
// removed. It leaves out hidden directories, what it cannot read, and the files
// whose paths do not matter.
func State(root string, matters func(path string) bool) string {
	var state strings.Builder
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case !entry.IsDir() && matters(path):
			if info, err := entry.Info(); err == nil {
				fmt.Fprintln(&state, path, info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
	return state.String()
}
