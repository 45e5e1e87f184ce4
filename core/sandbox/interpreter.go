package sandbox

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// maxScriptLine is how much of a script's first line Linux reads.
const maxScriptLine = 256

// interpretersOf returns the program on a script's #! line and, if that is env,
// the one that it stands for on this process's PATH. A binary has none.
func interpretersOf(program string) []string {
	words := scriptLine(program)
	if len(words) == 0 {
		return nil
	}
	names := []string{words[0]}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				names = append(names, word)
				break
			}
		}
	}
	var interpreters []string
	for _, name := range names {
		// A script picks these names, so only an executable file counts.
		if path, err := exec.LookPath(name); err == nil && filepath.IsAbs(path) {
			interpreters = append(interpreters, path)
		}
	}
	return interpreters
}

func scriptLine(program string) []string {
	file, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, maxScriptLine))
	line, _, _ := strings.Cut(string(head), "\n")
	if command, isScript := strings.CutPrefix(line, "#!"); isScript {
		return strings.Fields(command)
	}
	return nil
}
