package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// A printer writes everything that a command shows. Any text may have come
// from an agent or a plugin, so all of it is made inert on its way out.
// Results go to stdout and advice to stderr, which keeps a pipe clean.
type printer struct {
	stdout io.Writer
	stderr io.Writer
	json   bool
	// err is the first failure to write a result.
	err error
}

// show prints the answer of a request: as it came under --json, and otherwise
// decoded and handed to render. It passes on the request's error.
func show[T any](out *printer, answer jsontext.Value, err error, render func(T)) error {
	if err != nil {
		return err
	}
	if out.json {
		return out.value(answer)
	}
	decoded, err := decode[T](answer, nil)
	if err == nil {
		render(decoded)
	}
	return err
}

func (p *printer) write(text string) {
	_, err := io.WriteString(p.stdout, text)
	p.err = cmp.Or(p.err, err)
}

// line prints exactly one line.
func (p *printer) line(format string, args ...any) {
	p.write(inert(fmt.Sprintf(format, args...)) + "\n")
}

// block prints text that keeps its own lines.
func (p *printer) block(indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		p.line("%s%s", indent, line)
	}
}

// section prints something to copy, under a heading.
func (p *printer) section(heading, text string) {
	p.write("\n")
	p.line("%s:", heading)
	p.block("  ", text)
}

// note prints one line of advice.
func (p *printer) note(format string, args ...any) {
	_, _ = fmt.Fprintln(p.stderr, inert(fmt.Sprintf(format, args...)))
}

// value prints JSON, indented, and equal in meaning to what it was given.
func (p *printer) value(value jsontext.Value) error {
	if err := value.Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	p.block("", string(value))
	return nil
}

// table prints rows in columns, or the advice if there are none.
func (p *printer) table(header []string, rows [][]string, whenEmpty string) {
	if len(rows) == 0 {
		p.note("%s", whenEmpty)
		return
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = inert(cmp.Or(cell, "-"))
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // A strings.Builder takes every write.
	p.write(text.String())
}

// inert spells out each character that could command a terminal, start a line
// or reorder text. The spelling is JSON's, so a JSON string keeps its value.
func inert(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			safe.WriteString(`\n`)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// moment formats a time for a table, where the zero time is an empty cell.
func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func yesNo(value bool) string {
	if value {
		return "yes"
	}
	return "no"
}
