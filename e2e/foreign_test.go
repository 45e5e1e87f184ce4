package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mortise/mortise/internal/testbed"
)

func TestTypeScriptExampleStoresAndLists(t *testing.T) {
	node, example := requireNode(t, "../examples/bookmarks", "check-script")
	t.Parallel()
	script := filepath.Join(t.TempDir(), "bookmarks")
	build := exec.CommandContext(t.Context(), node, "build.mjs", script)
	build.Dir = example
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building: %v\n%s", err, output)
	}
	s := testbed.Start(t, testbed.Options{})
	sandbox := s.Admin.Get("/plugins/channels").OK().Text("plugin.sandbox")
	s.Install(script).OK().Expect("plugin.state", "running").Expect("plugin.sandbox", sandbox)

	channel := s.Channel()
	writer, viewer := s.Grant(channel, s.Agent(), "operator"), s.Grant(channel, s.Agent(), "viewer")
	link := testbed.Args{"channel": channel, "url": "https://example.com/a", "idempotency_key": "k"}
	writer.Call("bookmarks.add.v1", link.With("url", "nowhere")).Fails("invalid_argument", "url")
	id := writer.Call("bookmarks.add.v1", link).OK().Text("id")
	writer.Call("bookmarks.add.v1", link).OK().Expect("id", id)
	viewer.Call("bookmarks.add.v1", link).Fails("forbidden", "operator")

	query := testbed.Args{"channel": channel}
	viewer.Call("bookmarks.list.v1", query).OK().Expect("bookmarks", []testbed.Args{{"id": id, "url": link["url"]}})
	viewer.Call("bookmarks.list.v1", query.With("before", "nonsense")).Fails("invalid_argument")
	s.Agent().Call("bookmarks.list.v1", query).Fails("not_found")
}
