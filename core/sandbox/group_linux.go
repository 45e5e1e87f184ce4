package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// Usage measures the group. Pages that processes share count once for each.
func (g Group) Usage() Usage {
	var usage Usage
	for _, pid := range g.members() {
		status := statusOf(pid)
		usage.Processes++
		usage.Threads += int(field(status, "Threads"))
		for _, kibibytes := range []string{"RssAnon", "RssShmem", "VmSwap", "VmPTE"} {
			usage.MemoryBytes += field(status, kibibytes) << 10
		}
	}
	return usage
}

// Busy reports whether a thread of the group is running, or is waiting for a
// processor or the disk.
func (g Group) Busy() bool {
	for _, pid := range g.members() {
		for _, thread := range threadFiles(pid, "stat") {
			stat, _ := os.ReadFile(thread)
			// The state follows the name, which may itself hold parentheses.
			rest := stat[bytes.LastIndexByte(stat, ')')+1:]
			if bytes.HasPrefix(rest, []byte(" R")) || bytes.HasPrefix(rest, []byte(" D")) {
				return true
			}
		}
	}
	return false
}

// Tether has the kernel kill the group when this process ends, however it ends,
// or when release is called.
//
// Closing one end of a pipe signals the owner of the other. This process holds
// both ends, the group owns both, and their signal is SIGKILL.
func (g Group) Tether() (release func(), err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	release = func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) }
	for _, end := range ends {
		_, ownerErr := unix.FcntlInt(uintptr(end), unix.F_SETOWN, -g.Leader)
		_, signalErr := unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, modeErr := unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
		if err := errors.Join(ownerErr, signalErr, modeErr); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func (g Group) members() []int {
	members := []int{g.Leader}
	if g.Alone {
		return members
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == g.Leader {
			continue
		}
		if group, err := unix.Getpgid(pid); err == nil && group == g.Leader {
			members = append(members, pid)
		}
	}
	return members
}

// statusOf returns a process's status. Once its first thread has ended, only
// that of another tells its memory.
func statusOf(pid int) []byte {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if field(status, "VmSize") > 0 {
		return status
	}
	for _, thread := range threadFiles(pid, "status") {
		if other, _ := os.ReadFile(thread); field(other, "VmSize") > 0 {
			return other
		}
	}
	return status
}

func threadFiles(pid int, name string) []string {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, name))
	return files
}

// field returns a number from a status, or zero.
func field(status []byte, name string) int64 {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	number, _ := strconv.ParseInt(string(bytes.Trim(line, " \tkB")), 10, 64)
	return number
}
