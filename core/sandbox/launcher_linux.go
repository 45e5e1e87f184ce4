//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	// launcherName, as a process's first argument, makes it the launcher.
	launcherName = "mortise-sandbox"
	// cannotRun is the shell's status for a program that was found and not run.
	cannotRun = 126
)

// The versions of Landlock that first restrict each thing.
const (
	versionForMoves       = 2
	versionForTruncation  = 3
	versionForSignals     = 6
	versionForUnixSockets = 9
)

// An order is what the launcher is told.
type order struct {
	Policy       Policy
	Program      string
	Interpreters []string
}

// Initialization runs on the main thread and stays there. The restrictions are
// that thread's, and exec ends every other.
func init() {
	if len(os.Args) > 2 && os.Args[0] == launcherName {
		fmt.Fprintln(os.Stderr, launch(os.Args[1], os.Args[2:]))
		os.Exit(cannotRun)
	}
}

// landlockVersion is the version that go-landlock uses here, or zero unless
// both Landlock and seccomp work.
var landlockVersion = sync.OnceValue(func() int {
	version, err := kernel.LandlockGetABIVersion()
	// A kernel that takes filters gets as far as reading the absent one.
	filters := unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, 0, 0, 0)
	if err != nil || !errors.Is(filters, unix.EFAULT) {
		return 0
	}
	const signalsFixed = 1 << 1
	if errata, err := kernel.LandlockGetErrata(); err != nil || errata&signalsFixed == 0 {
		return min(version, versionForSignals-1)
	}
	return version
})

// Level says how much of the policy this system enforces.
func (p Policy) Level() string { return p.levelAt(landlockVersion()) }

func (p Policy) levelAt(version int) string {
	if version == 0 {
		return None
	}
	var open []string
	if version < versionForTruncation {
		open = append(open, "truncation")
	}
	if version < versionForSignals {
		open = append(open, "signals")
	}
	// Without the network, the filter of system calls refuses every connection.
	if version < versionForUnixSockets && p.Network {
		open = append(open, "unix sockets")
	}
	if len(open) == 0 {
		return Full
	}
	return "partial (open: " + strings.Join(open, ", ") + ")"
}

// Confine makes a command run under the policy, at the policy's Level. The
// command must start a session, since it can never leave its process group.
func (p Policy) Confine(command *exec.Cmd) error {
	if p.Level() == None {
		return nil
	}
	encoded, err := json.Marshal(order{Policy: p, Program: command.Path, Interpreters: interpretersOf(command.Path)})
	if err != nil {
		return err
	}
	command.Path = "/proc/self/exe"
	command.Args = slices.Concat([]string{launcherName, string(encoded)}, command.Args)
	return nil
}

// launch becomes the program, or returns why it could not.
func launch(encoded string, args []string) error {
	var o order
	if err := json.Unmarshal([]byte(encoded), &o); err != nil {
		return err
	}
	if err := o.restrict(); err != nil {
		return fmt.Errorf("the sandbox could not be set up: %w", err)
	}
	switch err := syscall.Exec(o.Program, args, os.Environ()); {
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("it is not a program for this machine")
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%s or its interpreter: %w", o.Program, err)
	default:
		return fmt.Errorf("%s: %w; it and its interpreter must lie where programs may run, as must TMPDIR",
			o.Program, err)
	}
}

func (o order) restrict() error {
	// When the machine runs out of memory, this goes first. It is only a hint.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0o600)

	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("giving up new privileges: %w", err)
	}
	if err := o.enterLandlock(); err != nil {
		return err
	}
	// With no new privileges, not even root gets these back from exec.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("giving up capabilities: %w", err)
	}
	return o.Policy.filterSystemCalls()
}

func (o order) enterLandlock() error {
	config := landlock.V10.BestEffort()
	if o.Policy.Network {
		config.HandledAccessNet = kernel.AccessNetBindTCP
	}
	ruleset, flags, err := config.NewRulesetFD(o.fileRules()...)
	if err != nil {
		return err
	}
	// Where best effort comes to nothing there is no ruleset, and this fails.
	if err := kernel.LandlockRestrictSelf(ruleset, flags); err != nil {
		return fmt.Errorf("entering Landlock: %w", err)
	}
	return unix.Close(ruleset)
}
