package main

import "github.com/mortise/mortise/sdk"

// The shelf is a plugin whose one collection changes from version to version.
type (
	book struct {
		sdk.Record
		Title string `json:"title,omitzero"`
	}
	grownBook struct {
		sdk.Record
		Title string `json:"title,omitzero" mortise:"search"`
		Pages int    `json:"pages"`
	}
	retypedBook struct {
		sdk.Record
		Title int `json:"title,omitzero"`
	}
)

var (
	plainBooks   = sdk.Collection[book]("books", sdk.In("account"))
	uniqueBooks  = sdk.Collection[book]("books", sdk.In("account"), sdk.Unique("title", "title"))
	grownBooks   = sdk.Collection[grownBook]("books", sdk.In("account"), sdk.Index("by_pages", "pages"))
	retypedBooks = sdk.Collection[retypedBook]("books", sdk.In("account"))
)

type bookInput struct {
	Title string `json:"title"`
	Pages int    `json:"pages,omitzero"`
}

func (in bookInput) plain() book          { return book{Title: in.Title} }
func (in bookInput) grown() grownBook     { return grownBook{Title: in.Title, Pages: in.Pages} }
func (in bookInput) retyped() retypedBook { return retypedBook{Title: len(in.Title)} }

type browseInput struct {
	Index string `json:"index,omitzero"`
	Words string `json:"words,omitzero"`
}

func serveShelf[T any](books *sdk.Records[T], fromInput func(bookInput) T) func() {
	shelve := func(tx *sdk.Tx, in bookInput) (*T, error) {
		return books.Insert(tx, tx.Scope(), fromInput(in)), nil
	}
	browse := func(tx *sdk.Tx, in browseInput) (sdk.Page[*T], error) {
		return books.In(tx.Scope()).Index(in.Index).Words(in.Words).Page(tx, sdk.Forward{})
	}
	return sdk.New("shelf", "1.0.0", books,
		sdk.Mutation("shelf.add.v1", "Keep a book.", shelve, sdk.In("account")),
		sdk.Query("shelf.find.v1", "List one's own books.", browse, sdk.In("account")),
	).Serve
}
