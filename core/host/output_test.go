package host_test

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"
)

func awaitLog(t *testing.T, log *logBuffer, words string) {
	t.Helper()
	eventually(t, "the log has "+words, func() bool { return strings.Contains(log.String(), words) })
}

func TestOutputReachesTheLogAtItsLevel(t *testing.T) {
	p, log := start(t, self("as-plugin"))
	call(t, p, "stdout", "plain\n")
	call(t, p, "stderr", "[DEBUG] chatter\n"+`{"@level":"error","@message":1}`+"\n")
	awaitLog(t, log, "[INFO]  plugin output: plugin=probe line=plain")
	awaitLog(t, log, "[ERROR] plugin output: plugin=probe")
	if strings.Contains(log.String(), "chatter") {
		t.Error("a debug line was logged")
	}
}

func TestOutputCannotDriveTheTerminal(t *testing.T) {
	p, log := start(t, self("as-plugin"))
	call(t, p, "stderr", "\x1b]0;title\a\r\u202e\u009b\xff\n")
	rapid.Check(t, func(rt *rapid.T) {
		call(t, p, "stderr", string(rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(rt, "output")))
	})
	call(t, p, "stderr", "\nfinished\n")
	awaitLog(t, log, "finished")
	for _, r := range log.String() {
		if r != '\n' && !unicode.IsPrint(r) {
			t.Fatalf("the log holds %q", r)
		}
	}
}

func TestOutputIsBounded(t *testing.T) {
	p, log := start(t, self("as-plugin"))
	call(t, p, "stderr", strings.Repeat("x", 1<<20)+"\n")
	call(t, p, "stderr", strings.Repeat("flood\n", 100_000))
	time.Sleep(50 * time.Millisecond)
	call(t, p, "stderr", "calm\n")
	awaitLog(t, log, "lines_dropped=")
	if size := len(log.String()); size > 200_000 {
		t.Fatalf("the log grew to %d bytes", size)
	}
}
