package console

import (
	"context"
	"net/url"
	"slices"

	"github.com/mortise/mortise/internal/inert"
)

// An input describes a field of a form. Its name is unique in the page.
type input struct {
	label string
	name  string
	// kind is the type of the input element, by default text.
	kind         string
	value        string
	autocomplete string
	placeholder  string
	hint         string
	suggestions  []string
	optional     bool
	focused      bool
}

// An option is one of the values that a field may have.
type option struct {
	value string
	label string
	hint  string
}

type typedKey struct{}

// withTyped makes the fields below show what a refused form held.
func withTyped(ctx context.Context, form url.Values) context.Context {
	return context.WithValue(ctx, typedKey{}, form)
}

// shown returns the text to put into the field. A password is never sent back.
func (in input) shown(ctx context.Context) string {
	if form, refused := ctx.Value(typedKey{}).(url.Values); refused && in.kind != "password" {
		return inert.Text(form.Get(in.name))
	}
	return inert.Text(in.value)
}

func isTicked(ctx context.Context, name, value string, initially bool) bool {
	if form, refused := ctx.Value(typedKey{}).(url.Values); refused {
		return slices.Contains(form[name], value)
	}
	return initially
}
