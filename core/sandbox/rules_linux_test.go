//go:build amd64 || arm64

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheLevelNamesWhatAnOlderKernelLeavesOpen(t *testing.T) {
	for _, c := range []struct {
		version int
		network bool
		want    string
	}{
		{version: 0, want: None},
		{version: 1, network: true, want: "partial (open: truncation, signals, unix sockets)"},
		{version: 5, want: "partial (open: signals)"},
		{version: 6, want: Full},
		{version: 8, network: true, want: "partial (open: unix sockets)"},
		{version: 9, network: true, want: Full},
	} {
		if got := (Policy{Network: c.network}).levelAt(c.version); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestGrantsCoverEveryFileButTheClosed(t *testing.T) {
	root := resolveAll([]string{t.TempDir()})[0]
	directories := []string{root}
	// One name begins the other, as a careless comparison would miss.
	for i := 0; len(directories) < 15; i++ {
		directories = append(directories, filepath.Join(directories[i], "a"), filepath.Join(directories[i], "ab"))
	}
	for _, directory := range directories {
		if err := os.MkdirAll(filepath.Join(directory, "leaf"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(root, filepath.Join(directory, "link")); err != nil {
			t.Fatal(err)
		}
	}
	under := func(tops []string, path string) bool {
		for ; path != "/"; path = filepath.Dir(path) {
			if slices.Contains(tops, path) {
				return true
			}
		}
		return false
	}

	rapid.Check(t, func(t *rapid.T) {
		some := rapid.SliceOfN(rapid.SampledFrom(directories), 0, 3)
		granted, closed := some.Draw(t, "granted"), some.Draw(t, "closed")
		open := avoiding(closed, granted)
		for _, directory := range directories {
			leaf := filepath.Join(directory, "leaf")
			if got, want := under(open, leaf), under(granted, leaf) && !under(closed, leaf); got != want {
				t.Fatalf("%s is open: %t", leaf, got)
			}
		}
	})
}
