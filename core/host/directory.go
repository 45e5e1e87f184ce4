package host

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	directoryPrefix = "mortise-host-"

	// maxBaseLength leaves room for three more names within the 103 bytes that
	// macOS allows the path of a socket.
	maxBaseLength = 40
)

// A directory holds a host's sockets and verified binaries, out of other
// users' reach. It is locked while the host lives, which tells it from a stale one.
type directory struct {
	path string
	lock *os.File
}

func newDirectory() (*directory, error) {
	base := os.TempDir()
	if len(base) > maxBaseLength || !filepath.IsAbs(base) {
		base = "/tmp"
	}
	removeStale(base)

	// It takes its name only once it is locked, or it would look stale.
	draft, err := os.MkdirTemp(base, "mortise-new-")
	if err != nil {
		return nil, err
	}
	d, err := lockDirectory(draft)
	if err != nil {
		return nil, errors.Join(err, os.Remove(draft))
	}
	path := filepath.Join(base, directoryPrefix+rand.Text()[:10])
	if err := os.Rename(draft, path); err != nil {
		return nil, errors.Join(err, d.remove())
	}
	d.path = path
	return d, nil
}

func lockDirectory(path string) (*directory, error) {
	lock, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &directory{path: path, lock: lock}, nil
}

func (d *directory) remove() error {
	return errors.Join(os.RemoveAll(d.path), d.lock.Close())
}

// removeStale does its best: what it cannot remove harms nobody.
func removeStale(base string) {
	entries, _ := os.ReadDir(base)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), directoryPrefix) || !isOurs(entry) {
			continue
		}
		if stale, err := lockDirectory(filepath.Join(base, entry.Name())); err == nil {
			_ = stale.remove()
		}
	}
}

func isOurs(entry os.DirEntry) bool {
	info, err := entry.Info()
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
