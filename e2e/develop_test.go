package e2e

import (
	"os"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestDevFollowsSavesWhateverTheyChange(t *testing.T) {
	t.Parallel()
	const add, list = `mortise call pad.add.v1 `, `mortise call pad.list.v1 '{"channel":"demo"}'`
	d := newDesk(t)
	edit := func(change string) *desk { return d.run("sed -i.bak '" + change + "' main.go") }
	d.run(`mortise plugin new pad --sdk "$CHECKOUT"; cd pad; go build -ldflags='-s -w' -o old`)
	d.keepRunning("mortise plugin dev").shows("Serving pad 0.1.0")
	d.run(`export MORTISE_DATA_DIR=.mortise-dev; ` + add + `'{"channel":"demo","text":"kept"}'`)

	// The old build outlasts one that does not compile, and one that is refused.
	d.run(`echo 'package main; var _ = missing' > broken.go`).shows("undefined: missing", "Waiting")
	d.run(list).shows("kept")
	edit("s/pad.add.v1/pad.Add/")
	d.run("rm broken.go").shows("Refused: tool pad.Add", "Waiting")
	d.run(list).shows("kept")

	// A breaking change keeps the records.
	edit(`s/pad.Add/pad.add.v1/; s/"text" jsonschema/"words" jsonschema/; s/0.1.0/0.2.0/`).
		shows("A production server would refuse", "Serving pad 0.2.0")
	d.run(add + `'{"channel":"demo","words":"new"}'; ` + list).shows("kept")
	d.fails(`go build -ldflags='-s -w'; mortise plugin check pad --against old`).shows("Breaking: pad.add.v1", "words")

	// A change that the records do not fit starts over.
	edit(`s/Text string .json:"text" mortise:"search"./Text int `+"`json:\"text\"`"+`/; `+
		`s/Text: in.Text/Text: len(in.Text)/; s/0.2.0/0.3.0/`).shows("an empty database", "Serving pad 0.3.0")
	d.run(list).shows(`"items": []`)
}

func TestNewRefusesWhatCouldNotWorkAndLeavesNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for name, want := range map[string]string{
		"../up":     "up to 20 of a-z",
		"My-Plugin": "up to 20 of a-z",
		"messages":  "belongs to a bundled plugin",
		"runs":      "is taken",
	} {
		d.fails(`mortise plugin new ` + name + ` --sdk "$CHECKOUT"`).shows(want)
	}
	d.fails("mortise plugin new pad --sdk .").shows("is not a checkout of Mortise")
	d.fails("mortise plugin new pad").shows("--sdk PATH")
	d.fails("mortise plugin dev").shows("holds no Go program")
	if left, err := os.ReadDir(d.directory); err != nil || len(left) > 0 {
		t.Errorf("the directory holds %v (error %v)", left, err)
	}
	d.fails(`mkdir pad; mortise plugin new pad --sdk "$CHECKOUT"`).shows("exists already")
}

func TestCheckNeedsNoServer(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	notes, hello := testbed.Build(t, "examples/notes"), testbed.Build(t, "examples/hello")
	d.run("mortise plugin check "+notes+" --against "+notes).shows("notes.search.v1", "notes 1.0.0 adds")
	d.run("mortise plugin check --json "+hello).shows(`"tool": "hello.greet.v1"`, `"hazards": []`)
	d.fails("mortise plugin check " + notes + " --against " + hello).shows(`names the plugin "hello"`)
	d.fails("echo text > plain; chmod +x plain; mortise plugin check plain").shows("did not start")
}
