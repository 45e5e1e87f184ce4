//go:build amd64 || arm64

package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// Sets of rights.
const (
	read  = kernel.AccessFSReadFile | kernel.AccessFSReadDir
	run   = read | kernel.AccessFSExecute
	write = read | kernel.AccessFSWriteFile | kernel.AccessFSTruncate | kernel.AccessFSRefer |
		kernel.AccessFSMakeReg | kernel.AccessFSMakeDir | kernel.AccessFSMakeSym | kernel.AccessFSMakeFifo |
		kernel.AccessFSMakeSock | kernel.AccessFSRemoveFile | kernel.AccessFSRemoveDir | kernel.AccessFSResolveUnix

	// ofFiles are the rights that Landlock takes for anything but a directory.
	ofFiles = kernel.AccessFSReadFile | kernel.AccessFSExecute | kernel.AccessFSWriteFile |
		kernel.AccessFSTruncate | kernel.AccessFSResolveUnix
)

// What the system has at these paths is no secret. A path may be absent.
var (
	libraries = []string{
		"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share", "/usr/local/lib", "/usr/local/share",
	}
	runtimeFiles = []string{
		"/etc/ld.so.cache", "/etc/localtime", "/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf",
		"/etc/crypto-policies", "/dev/zero", "/dev/random", "/dev/urandom",
		"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/sys/net/core/somaxconn",
		"/proc/self/cgroup", "/proc/self/maps", "/proc/self/mountinfo", "/proc/self/stat", "/proc/self/statm",
		"/proc/self/status", "/sys/devices/system/cpu", "/sys/fs/cgroup/cpu.max", "/sys/kernel/mm/transparent_hugepage",
	}
	writableFiles = []string{"/dev/null", "/proc/self/comm"}
	networkFiles  = []string{
		"/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/nsswitch.conf", "/etc/gai.conf",
		"/etc/services", "/etc/protocols", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem",
		"/etc/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/var/lib/ca-certificates",
	}
	programs     = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/libexec", "/usr/local/bin"}
	programFiles = []string{"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/gitconfig"}
	// interpreterFiles lie under an interpreter's prefix. Node does not start if
	// it is refused the OpenSSL configuration that it was built with.
	interpreterFiles = []string{"lib", "ssl/openssl.cnf", "ssl/cert.pem", "ssl/cacert.pem"}
	// loaders start dynamically linked programs, for glibc and for musl.
	loaders = []string{
		"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1",
		"/lib/ld-musl-x86_64.so.1", "/lib/ld-musl-aarch64.so.1",
	}
)

// fileRules returns all that the program may do with files.
func (o order) fileRules() []landlock.Rule {
	p, closed := o.Policy, resolveAll(o.Policy.Closed)
	readable := slices.Concat(libraries, runtimeFiles, installedBeside(o.Interpreters), p.steady(p.Read))
	if p.Network {
		readable = slices.Concat(readable, networkFiles, certificatePaths())
	}
	var execute landlock.AccessFSSet
	if p.Programs {
		readable, execute = slices.Concat(readable, programs, programFiles), run
	}
	return slices.Concat(
		allow(run, []string{o.Program}),
		allow(run, avoiding(closed, slices.Concat(loaders, o.Interpreters))),
		allow(read|execute, avoiding(closed, readable)),
		allow(write|execute, p.Own),
		allow(write|execute, avoiding(closed, slices.Concat(writableFiles, p.steady(p.Write)))),
	)
}

// steady leaves out the paths that lead through a write path. That covers them
// already, and the program could have put a link to anywhere in their place.
func (p Policy) steady(paths []string) []string {
	writable := resolveAll(p.Write)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(resolveAll(above(path)), func(directory string) bool {
			return slices.ContainsFunc(writable, func(top string) bool { return contains(top, directory) })
		})
	})
}

// above returns the directories on the way to a path.
func above(path string) (directories []string) {
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		directories = append(directories, path)
	}
	return directories
}

// allow returns a rule for each of the paths that exists.
func allow(rights landlock.AccessFSSet, paths []string) []landlock.Rule {
	// Asked for this right on a kernel that lacks it, go-landlock enforces nothing.
	if landlockVersion() < versionForMoves {
		rights &^= kernel.AccessFSRefer
	}
	var rules []landlock.Rule
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir():
			rules = append(rules, landlock.PathAccess(rights, path).IgnoreIfMissing())
		default:
			rules = append(rules, landlock.PathAccess(rights&ofFiles, path).IgnoreIfMissing())
		}
	}
	return rules
}

// avoiding returns paths that cover the given ones except for the closed
// directories. Landlock can only allow, so a directory above a closed one
// gives way to its other entries.
func avoiding(closed, paths []string) []string {
	var open []string
	for _, path := range resolveAll(paths) {
		switch {
		case slices.ContainsFunc(closed, func(directory string) bool { return contains(directory, path) }):
		case slices.ContainsFunc(closed, func(directory string) bool { return contains(path, directory) }):
			open = append(open, avoiding(closed, entriesOf(path))...)
		default:
			open = append(open, path)
		}
	}
	return open
}

// entriesOf leaves out symbolic links, whose targets the directory does not hold.
func entriesOf(directory string) []string {
	entries, _ := os.ReadDir(directory)
	var paths []string
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			paths = append(paths, filepath.Join(directory, entry.Name()))
		}
	}
	return paths
}

// installedBeside returns the interpreterFiles of each interpreter in PREFIX/bin.
func installedBeside(interpreters []string) []string {
	var paths []string
	for _, interpreter := range resolveAll(interpreters) {
		if bin := filepath.Dir(interpreter); filepath.Base(bin) == "bin" {
			for _, name := range interpreterFiles {
				paths = append(paths, filepath.Join(filepath.Dir(bin), name))
			}
		}
	}
	return paths
}

func certificatePaths() []string {
	var paths []string
	for _, name := range certificateVariables {
		paths = append(paths, filepath.SplitList(os.Getenv(name))...)
	}
	return paths
}
