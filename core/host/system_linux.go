package host

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// dieWithParent covers a plugin that is in no state to notice the core's end.
func dieWithParent(attributes *syscall.SysProcAttr) {
	attributes.Pdeathsig = syscall.SIGKILL
}

// isBusy reports whether a thread of the process is running, or is waiting
// for a processor or the disk.
func isBusy(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread)
		// The state follows the name, which may itself hold parentheses.
		rest := stat[bytes.LastIndexByte(stat, ')')+1:]
		if bytes.HasPrefix(rest, []byte(" R")) || bytes.HasPrefix(rest, []byte(" D")) {
			return true
		}
	}
	return false
}
