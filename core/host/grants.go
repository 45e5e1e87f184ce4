package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mortise/mortise/core/sandbox"
)

// directoryVariable names a plugin's lasting directory to it.
const directoryVariable = "MORTISE_PLUGIN_DIR"

// sandboxLevel says how far a plugin is confined on this system.
func (s Spec) sandboxLevel() string {
	if s.Unconfined {
		return sandbox.None
	}
	return sandbox.Policy{Network: s.Sandbox.GetNetwork()}.Level()
}

// grant returns what one launch may do, and the variables that tell it so.
// It makes the plugin's lasting directory.
func (p *process) grant(program string) (sandbox.Policy, []string, error) {
	lasting, err := p.spec.makeDirectory()
	if err != nil {
		return sandbox.Policy{}, nil, fmt.Errorf("its directory cannot be made: %w", err)
	}
	policy := sandbox.Policy{
		Network:  p.spec.Sandbox.GetNetwork(),
		Programs: p.spec.Sandbox.GetPrograms(),
		Own:      []string{p.dir},
		Read:     absolute(p.spec.ReadPaths),
		Write:    absolute(p.spec.WritePaths),
		Closed:   p.host.private,
	}
	variables := append(policy.Environment(program),
		"TMPDIR="+p.dir,
		"HOME="+cmp.Or(lasting, p.dir),
		// Go then collects garbage before the ceiling is near.
		fmt.Sprintf("GOMEMLIMIT=%dKiB", p.spec.memoryMiB()<<10*3/4),
	)
	if lasting != "" {
		policy.Own = append(policy.Own, lasting)
		variables = append(variables, directoryVariable+"="+lasting)
	}
	return policy, variables, policy.Check()
}

// makeDirectory returns the path of the lasting directory, if one is granted.
func (s Spec) makeDirectory() (string, error) {
	if !s.Sandbox.GetDirectory() {
		return "", nil
	}
	if s.Directory == "" {
		return "", errors.New("it has no path")
	}
	path, err := filepath.Abs(s.Directory)
	if err != nil {
		return "", err
	}
	return path, os.MkdirAll(path, 0o700)
}

// absolute makes paths mean the same in a plugin's working directory. It leaves
// out those that it cannot, which have no working directory to lie in.
func absolute(paths []string) []string {
	var result []string
	for _, path := range paths {
		if path, err := filepath.Abs(path); err == nil {
			result = append(result, path)
		}
	}
	return result
}
