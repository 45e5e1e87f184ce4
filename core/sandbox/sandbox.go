// Package sandbox confines a program, and all that it starts, to a policy.
//
// [Policy.Confine] makes a command start this same binary as a launcher, which
// restricts itself and then becomes the program. Any binary that imports the
// package can be the launcher, since that happens before main. A restriction
// that [Policy.Level] promises is either applied or the program does not run.
//
// Memory and processes are not capped by the kernel, which offers no means to
// an unprivileged user. The owner of the program watches them with a [Group].
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The ends of the scale of levels. Between them a level is "partial", followed
// by what the kernel leaves open.
const (
	Full = "full"
	None = "none"
)

const systemSearchPath = "/usr/local/bin:/usr/bin:/bin"

var (
	proxyVariables = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"http_proxy", "https_proxy", "all_proxy", "no_proxy",
	}
	// certificateVariables name files and directories, which become readable.
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"}
)

// A Policy is what a program may do besides run and use its standard streams.
// Its paths are absolute.
type Policy struct {
	// Network allows connections, with certificates, resolver files and proxies.
	Network bool
	// Programs allows child processes, and running whatever may be read.
	Programs bool
	// Own are directories that the program may change, even inside Closed.
	Own []string
	// Read and Write are further files and directories.
	Read  []string
	Write []string
	// Closed are directories that no path above them opens.
	Closed []string
}

// Environment returns the variables that go with the policy, for a program.
func (p Policy) Environment(program string) []string {
	var variables []string
	if interpreters := interpretersOf(program); p.Programs || len(interpreters) > 0 {
		variables = append(variables, "PATH="+p.searchPath(interpreters))
	}
	if p.Network {
		for _, name := range slices.Concat(proxyVariables, certificateVariables) {
			if value := os.Getenv(name); value != "" {
				variables = append(variables, name+"="+value)
			}
		}
	}
	return variables
}

// searchPath puts a script's interpreter, and then the tools that were granted,
// before the system's.
func (p Policy) searchPath(interpreters []string) string {
	var directories []string
	for _, interpreter := range slices.Backward(interpreters) {
		directories = append(directories, filepath.Dir(interpreter))
	}
	for _, path := range p.Read {
		if filepath.Base(path) != "bin" {
			path = filepath.Join(path, "bin")
		}
		if _, err := os.Stat(path); err == nil {
			directories = append(directories, path)
		}
	}
	return strings.Join(append(directories, systemSearchPath), ":")
}

// Check refuses a granted path that is missing or lies in a closed directory.
func (p Policy) Check() error {
	closed := resolveAll(p.Closed)
	for _, path := range slices.Concat(p.Read, p.Write) {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil {
			return fmt.Errorf("a path that it is granted cannot be used: %w", err)
		}
		for _, directory := range closed {
			if contains(directory, resolved) {
				return fmt.Errorf("it cannot be granted %s, since %s is closed to plugins", path, directory)
			}
		}
	}
	return nil
}

// resolveAll follows symbolic links, and leaves out the paths that lead nowhere.
func resolveAll(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, target)
		}
	}
	return resolved
}

// contains reports whether path is directory or lies under it.
func contains(directory, path string) bool {
	return path == directory || strings.HasPrefix(path, strings.TrimSuffix(directory, "/")+"/")
}
