package host

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"
)

// Bounds on what a plugin can put in the log.
const (
	maxLineBytes   = 4096
	linesPerSecond = 50
	linesAtOnce    = 500
)

var errFlood = fmt.Errorf("it printed more than %d lines a second, and the rest were dropped", linesPerSecond)

// levelMark finds the level that hclog, as text or JSON, gave a line.
var levelMark = regexp.MustCompile(`^(?:\S+ )?\[(TRACE|DEBUG|WARN|ERROR)\]|"@level":"(trace|debug|warn|error)"`)

// A lineWriter cuts a stream into lines, and drops what a line has beyond
// maxLineBytes. The line that it emits is valid only during the call.
type lineWriter struct {
	emit func(line []byte)
	line []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		text, complete := bytes.CutSuffix(piece, []byte("\n"))
		w.line = append(w.line, text[:min(len(text), maxLineBytes-len(w.line))]...)
		if complete {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if len(w.line) > 0 {
		w.emit(w.line)
		w.line = w.line[:0]
	}
}

// A journal is a plugin's share of the log, which a restart does not renew.
type journal struct {
	log     hclog.Logger
	limiter *rate.Limiter
	dropped atomic.Int64
	// flooded is called when lines are dropped, as often as complaints allows.
	flooded    func()
	complaints rate.Sometimes
}

func newJournal(log hclog.Logger, flooded func()) *journal {
	return &journal{
		log:        log,
		limiter:    rate.NewLimiter(linesPerSecond, linesAtOnce),
		flooded:    flooded,
		complaints: rate.Sometimes{Interval: time.Minute},
	}
}

func (j *journal) write(line []byte) {
	if !j.limiter.Allow() {
		j.dropped.Add(1)
		j.complaints.Do(j.flooded)
		return
	}
	fields := fieldsOf(line)
	if dropped := j.dropped.Swap(0); dropped > 0 {
		fields = append(fields, "lines_dropped", dropped)
	}
	j.log.Log(levelOf(line), "plugin output", fields...)
}

func levelOf(line []byte) hclog.Level {
	if isCrash(line) {
		return hclog.Error
	}
	if mark := levelMark.FindSubmatch(line); mark != nil {
		return hclog.LevelFromString(string(mark[1]) + string(mark[2]))
	}
	return hclog.Info
}

func isCrash(line []byte) bool {
	return bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))
}

// An output logs what one process prints, and keeps the line that best
// explains its end: the start of a crash report, or else the last.
type output struct {
	journal *journal

	mu   sync.Mutex
	last []byte
}

func newOutput(journal *journal) *output { return &output{journal: journal} }

func (o *output) record(line []byte) {
	o.mu.Lock()
	if isCrash(line) || !isCrash(o.last) {
		o.last = append(o.last[:0], line...)
	}
	o.mu.Unlock()
	o.journal.write(line)
}

// lastWords returns a clause to append to a reason, or nothing.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.last) == 0 {
		return ""
	}
	return ", having printed: " + string(o.last)
}

// printable spells out every character that a terminal would act on or hide.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range strings.TrimSpace(text) {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}
