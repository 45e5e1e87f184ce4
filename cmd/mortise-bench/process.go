package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	readyTimeout = time.Minute
	pollInterval = 2 * time.Millisecond
	stopTimeout  = 10 * time.Second
	// clockTick is the unit of CPU times under /proc.
	clockTick = 10 * time.Millisecond
)

// A process is a server that the benchmark started. A nil one has nothing to
// stop or measure, and neither CPU time nor memory is measured without /proc.
type process struct {
	pid        int
	readyAfter time.Duration
	terminate  context.CancelFunc
	exited     chan struct{}
}

// A program says how to start a server and how to tell that it is ready.
type program struct {
	path    string
	args    []string
	env     []string
	dir     string
	isReady func() bool
}

// start gives the program none of this process's environment, so that it runs
// with default settings.
func (p program) start(ctx context.Context) (*process, error) {
	ctx, terminate := context.WithCancel(ctx)
	var output bytes.Buffer
	command := exec.CommandContext(ctx, p.path, p.args...)
	command.Dir = p.dir
	command.Env = append([]string{"HOME=" + p.dir}, p.env...)
	command.Stdout, command.Stderr = &output, &output
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopTimeout

	began := time.Now()
	if err := command.Start(); err != nil {
		terminate()
		return nil, err
	}
	started := &process{pid: command.Process.Pid, terminate: terminate, exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(started.exited)
	}()
	if err := started.await(p.isReady); err != nil {
		started.stop()
		return nil, fmt.Errorf("%s %w:\n%s", p.path, err, &output)
	}
	started.readyAfter = time.Since(began)
	return started, nil
}

func (p *process) await(isReady func() bool) error {
	timeout := time.After(readyTimeout)
	for !isReady() {
		select {
		case <-p.exited:
			return errors.New("exited before it was ready")
		case <-timeout:
			return fmt.Errorf("was not ready within %s", readyTimeout)
		case <-time.After(pollInterval):
		}
	}
	return nil
}

func (p *process) stop() {
	if p != nil {
		p.terminate()
		<-p.exited
	}
}

// cpuTime returns the time used so far by the server and its plugins.
func (p *process) cpuTime() time.Duration {
	ticks := 0
	for _, member := range p.family() {
		ticks += member.ticks
	}
	return time.Duration(ticks) * clockTick
}

// memory returns the proportional set size of the server and its plugins, in
// which the pages that they share count once.
func (p *process) memory() int {
	total := 0
	for _, member := range p.family() {
		rollup, _ := os.ReadFile(filepath.Join(member.dir, "smaps_rollup"))
		_, rest, _ := strings.Cut(string(rollup), "\nPss:")
		var kibibytes int
		_, _ = fmt.Sscan(rest, &kibibytes)
		total += kibibytes << 10
	}
	return total
}

// A member is a process as /proc describes it.
type member struct {
	dir   string
	ticks int
}

// family returns the process and its children.
func (p *process) family() []member {
	if p == nil {
		return nil
	}
	// The fields of /proc/PID/stat, counted from the one after the name.
	const parentField, userField, systemField = 1, 11, 12

	var family []member
	pid := strconv.Itoa(p.pid)
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		stat, _ := os.ReadFile(filepath.Join(dir, "stat"))
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > systemField && (filepath.Base(dir) == pid || fields[parentField] == pid) {
			user, _ := strconv.Atoi(fields[userField])
			system, _ := strconv.Atoi(fields[systemField])
			family = append(family, member{dir: dir, ticks: user + system})
		}
	}
	return family
}
