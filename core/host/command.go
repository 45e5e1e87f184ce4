package host

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// newCommand decides all that a plugin's process is given: the environment of
// the handshake, a directory of this launch's own, and what it is granted.
func (p *process) newCommand(handshake []string) (*exec.Cmd, error) {
	path, err := filepath.Abs(p.spec.Path)
	if err != nil {
		return nil, err
	}
	if p.spec.SHA256 != "" {
		if path, err = verifiedCopy(path, p.spec.SHA256, p.dir); err != nil {
			return nil, err
		}
	}
	policy, variables, err := p.grant(path)
	if err != nil {
		return nil, err
	}
	command := exec.Command(path, p.spec.Args...)
	command.Dir = p.dir
	command.Env = slices.Concat(handshake, variables)
	// A session of its own keeps the plugin from the terminal and its Ctrl-C, and
	// lets one signal end the programs that the plugin runs.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(command.SysProcAttr)
	if p.spec.Unconfined {
		return command, nil
	}
	return command, policy.Confine(command)
}

// verifiedCopy copies a binary into dir and checks the bytes that it wrote,
// so that the original cannot change between the check and the launch.
func verifiedCopy(path, wantSum, dir string) (string, error) {
	original, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer original.Close()

	hash := sha256.New()
	private := filepath.Join(dir, filepath.Base(path))
	if err := writeExecutable(private, io.TeeReader(original, hash)); err != nil {
		return "", err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(sum, wantSum) {
		return "", fmt.Errorf("the checksum of %s is %s, and not the approved %s", path, sum, wantSum)
	}
	return private, nil
}

func writeExecutable(path string, content io.Reader) error {
	// A child forked meanwhile would hold the file open for writing, and
	// running it would then fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// explainSpawn adds the likely cause to the system's terse refusals.
func explainSpawn(spec Spec, err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%s is not a program for this machine", spec.Path)
	case errors.Is(err, os.ErrPermission) && spec.SHA256 != "":
		return fmt.Errorf("%w; set TMPDIR to a short path from which programs may run", err)
	default:
		return err
	}
}
