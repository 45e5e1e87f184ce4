package mcp

import (
	"net/url"
	"testing"

	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/catalog"
	"github.com/mortise/mortise/core/schema"
)

const notesURI = "mortise://notes/"

func notesListing(t *testing.T) *listing {
	t.Helper()
	listed, err := newListing(&catalog.List{Resources: []*catalog.Resource{
		{Name: "note", URI: notesURI + "{id}"},
		{Name: "history", URI: notesURI + "{id}/history"},
		{Name: "pinned", URI: notesURI + "pinned"},
	}}, false)
	if err != nil {
		t.Fatal(err)
	}
	return listed
}

func TestURIFindsTheMostExactResource(t *testing.T) {
	listed := notesListing(t)
	for path, want := range map[string]string{"7": "note", "7/history": "history", "pinned": "pinned"} {
		if found, _, err := listed.match(notesURI + path); err != nil || found.Name != want {
			t.Errorf("%s finds %+v, %v; want %s", path, found, err, want)
		}
	}
}

func TestURIYieldsTheTextThatItEscapes(t *testing.T) {
	listed := notesListing(t)
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.StringMatching(`([a,%0Fé/# ]|%2F|%C3%A9|%00){1,8}`).Draw(t, "path")
		_, variables, err := listed.match(notesURI + path)
		if err != nil {
			return
		}
		want, malformed := url.PathUnescape(path)
		arguments, err := argumentsOf(variables)
		if malformed != nil || (err != nil) != (schema.CheckText("id", want) != nil) ||
			err == nil && arguments["id"] != want {
			t.Fatalf("%q yields %q, %v; want %q", path, arguments, err, want)
		}
	})
}
