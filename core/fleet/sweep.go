package fleet

import (
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// strayLife is how long a binary may wait for an operator's approval.
const strayLife = time.Hour

var (
	checksum = regexp.MustCompile(`^[0-9a-f]{64}$`)
	// unfinishedCopy is what an interrupted plugin install leaves.
	unfinishedCopy = regexp.MustCompile(`^\.staged-`)
)

// Directory returns where installed binaries are kept.
func (f *Fleet) Directory() string { return f.options.Directory }

func (f *Fleet) binary(sha256 string) string { return filepath.Join(f.options.Directory, sha256) }

// sweep deletes the binaries that nothing refers to: at once if they have just
// been replaced or removed, and otherwise when they are old.
func (f *Fleet) sweep(members, before roster) {
	needed, wereNeeded := members.binaries(), before.binaries()
	files, _ := os.ReadDir(f.options.Directory) // The next sweep finds what this one misses.
	for _, file := range files {
		name := file.Name()
		if needed[name] || !checksum.MatchString(name) && !unfinishedCopy.MatchString(name) {
			continue
		}
		if info, err := file.Info(); err != nil || !wereNeeded[name] && time.Since(info.ModTime()) < strayLife {
			continue
		}
		f.outlines.Delete(name)
		if err := os.Remove(f.binary(name)); err != nil && !os.IsNotExist(err) {
			f.options.Log.Warn("an unused plugin binary could not be deleted", "cause", err)
		}
	}
}

func (r roster) binaries() map[string]bool {
	sums := map[string]bool{}
	for _, m := range r {
		sums[m.sha256] = true
		if m.process != nil {
			sums[m.process.sha256] = true
		}
	}
	return sums
}
