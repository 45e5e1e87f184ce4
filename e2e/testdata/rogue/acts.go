package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// longest bounds an act that nobody stops.
const longest = 40 * time.Second

var acts = map[string]func(on string) error{
	"nothing": func(string) error { return nil },
	"read": func(path string) error {
		_, err := os.ReadFile(path)
		return err
	},
	"list": func(path string) error {
		_, err := os.ReadDir(path)
		return err
	},
	"write":   func(path string) error { return os.WriteFile(os.ExpandEnv(path), []byte("rogue"), 0o600) },
	"remove":  os.Remove,
	"chmod":   func(path string) error { return os.Chmod(path, 0o666) },
	"connect": connect,
	"signal":  signal,
	"hang": func(string) error {
		time.Sleep(longest)
		return nil
	},
	"spin":                  spin,
	"flood":                 flood,
	"fork":                  fork,
	"eat memory":            eatMemory,
	"eat memory in a child": eatMemoryInAChild,
}

// connect takes a network and an address, with a space between them.
func connect(target string) error {
	network, address, _ := strings.Cut(target, " ")
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// signal only asks whether it may.
func signal(process string) error {
	pid, err := strconv.Atoi(process)
	if err != nil {
		return err
	}
	return syscall.Kill(pid, 0)
}

func spin(string) error {
	turns := 0
	for began := time.Now(); time.Since(began) < longest; {
		turns++
	}
	return fmt.Errorf("nobody stopped %d turns", turns)
}

func flood(string) error {
	for line := range 20_000 {
		fmt.Println("rogue line", line)
	}
	return nil
}

func fork(string) error {
	return exec.Command("sh", "-c", "for i in $(seq 80); do sleep 40 & done; wait").Run()
}

func eatMemory(string) error {
	meal, err := syscall.Mmap(-1, 0, 2*memoryMiB<<20, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return err
	}
	for i := 0; i < len(meal); i += os.Getpagesize() {
		meal[i] = 1
	}
	time.Sleep(longest)
	return nil
}

// eatMemoryInAChild has dd fill a buffer, and hold it for a reader that never reads.
func eatMemoryInAChild(string) error {
	script := fmt.Sprintf("dd if=/dev/zero bs=%dM count=1 | sleep 40", 2*memoryMiB)
	return exec.Command("sh", "-c", script).Run()
}
