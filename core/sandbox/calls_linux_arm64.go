package sandbox

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

// This architecture has only the general calls.
var olderModeCalls, olderForkCalls []uint32
