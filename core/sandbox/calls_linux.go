//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// What a filter may answer.
const (
	allowed     = unix.SECCOMP_RET_ALLOW
	refused     = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	absent      = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	unsupported = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
	// ignored reports success and does nothing. It is for calls whose failure
	// would stop ordinary programs that do not depend on their effect.
	ignored = unix.SECCOMP_RET_ERRNO
)

// The layout of the kernel's struct seccomp_data.
const (
	numberOffset       = 0
	architectureOffset = 4
	argumentsOffset    = 16
)

const (
	// foreignNumbers and above belong to x32, which numbers the same calls anew.
	foreignNumbers = 0x40000000
	wholeArgument  = 0xffffffff
	socketTypeMask = 0xf
	namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
)

// A filter is a piece of a seccomp program. It answers, or passes on to the next.
type filter = []bpf.Instruction

// filterSystemCalls closes the ways out that Landlock does not watch.
func (p Policy) filterSystemCalls() error {
	instructions, err := bpf.Assemble(slices.Concat(
		nativeCallsOnly(),
		sharedStateFilter(),
		otherProcessesFilter(),
		fileAttributesFilter(),
		p.childrenFilter(),
		p.socketsFilter(),
		filter{bpf.RetConstant{Val: allowed}},
	))
	if err != nil {
		return err
	}
	// A raw instruction has the layout of the kernel's struct sock_filter.
	first := (*unix.SockFilter)(unsafe.Pointer(&instructions[0]))
	program := unix.SockFprog{Len: uint16(len(instructions)), Filter: first}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("filtering system calls: %w", errno)
	}
	return nil
}

func nativeCallsOnly() filter {
	return filter{
		bpf.LoadAbsolute{Off: architectureOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: architecture, SkipTrue: 1},
		bpf.RetConstant{Val: absent},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpLessThan, Val: foreignNumbers, SkipTrue: 1},
		bpf.RetConstant{Val: absent},
	}
}

// sharedStateFilter covers what a user's processes share outside the file system,
// memory that no process is charged for, and calls that act past this filter.
func sharedStateFilter() filter {
	return answer(absent,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK, unix.SYS_MEMFD_CREATE, unix.SYS_MEMFD_SECRET,
		unix.SYS_IO_URING_SETUP, unix.SYS_CLONE3, unix.SYS_UNSHARE, unix.SYS_SETNS,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
	)
}

// otherProcessesFilter keeps a program from tracing or starving the user's
// other processes. Process zero is the caller.
func otherProcessesFilter() filter {
	rules := answer(refused, unix.SYS_PTRACE, unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET)
	for _, call := range []uint32{
		unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY,
		unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETATTR,
	} {
		rules = append(rules, require(call, 0, wholeArgument, 0)...)
	}
	return rules
}

// fileAttributesFilter covers what an owner may change in a file that it cannot
// open. A filter cannot see paths, so this holds for the program's own files too.
func fileAttributesFilter() filter {
	return slices.Concat(
		answer(ignored, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT),
		answer(ignored, olderModeCalls...),
		answer(unsupported,
			unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
			unix.SYS_FILE_SETATTR,
		),
	)
}

// childrenFilter keeps every descendant in the process group, where it is
// measured and killed. Without Programs there are only threads.
func (p Policy) childrenFilter() filter {
	rules := slices.Concat(
		answer(ignored, unix.SYS_SETSID, unix.SYS_SETPGID),
		require(unix.SYS_CLONE, 0, namespaceFlags, 0),
	)
	if p.Programs {
		return rules
	}
	return slices.Concat(rules,
		answer(refused, olderForkCalls...),
		require(unix.SYS_CLONE, 0, unix.CLONE_THREAD, unix.CLONE_THREAD),
	)
}

// socketsFilter leaves a program without Network only Unix sockets that others
// connect to. Datagrams go too, since they are sent with no connection.
func (p Policy) socketsFilter() filter {
	if p.Network {
		return require(unix.SYS_SOCKET, 0, wholeArgument, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	}
	rules := answer(refused, unix.SYS_CONNECT)
	for _, call := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		rules = slices.Concat(rules,
			require(call, 0, wholeArgument, unix.AF_UNIX),
			require(call, 1, socketTypeMask, unix.SOCK_STREAM, unix.SOCK_SEQPACKET),
		)
	}
	return rules
}

// answer gives the calls one verdict, whatever their arguments.
func answer(verdict uint32, calls ...uint32) filter {
	rules := filter{bpf.LoadAbsolute{Off: numberOffset, Size: 4}}
	for _, call := range calls {
		rules = append(rules, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 1}, bpf.RetConstant{Val: verdict})
	}
	return rules
}

// require refuses a call unless the masked low half of an argument, which is
// all that the kernel reads of it, is one of the values.
func require(call, argument, mask uint32, values ...uint32) filter {
	check := filter{
		bpf.LoadAbsolute{Off: argumentsOffset + 8*argument, Size: 4},
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask},
	}
	for i, value := range values {
		check = append(check, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - i)})
	}
	check = append(check, bpf.RetConstant{Val: refused})
	return append(filter{
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: uint8(len(check))},
	}, check...)
}
