package records

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/ledger"
)

// termsVersion rises when text is split in a new way, which has every
// collection indexed again.
const termsVersion = "1"

func wordTerm(word string) database.Term { return database.Term(ledger.KeyOf(word)) }

func scopeTerm(id string) database.Term { return database.Term(ledger.KeyOf("scope", id)) }

func elementTerm(f *field, element string) database.Term {
	return database.Term(ledger.KeyOf("element", f.column, element))
}

// terms returns all that a record is found by.
func (r *Record) terms() []database.Term {
	terms := append(make([]database.Term, 0, 32), scopeTerm(r.ScopeID))
	for i, f := range r.Collection.fields {
		if !f.Search && !f.Elements {
			continue
		}
		for _, text := range f.texts(r.values[i]) {
			if f.Search {
				terms = appendWords(terms, text, true)
			}
			if f.Elements {
				terms = append(terms, elementTerm(f, text))
			}
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// queryTerms returns the terms that a record must have to match some words.
func queryTerms(words string) []database.Term {
	terms := appendWords(nil, words, false)
	slices.Sort(terms)
	return slices.Compact(terms)
}

// The classes of character. A run of one class is a word.
const (
	separator = iota
	letter
	// unspaced is a script without spaces, where any part of a run may be a word.
	unspaced
	// symbol is an emoji or the like, which is a word by itself.
	symbol
)

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func classify(r rune) int {
	switch {
	case 'a' <= r && r <= 'z' || '0' <= r && r <= '9':
		return letter
	case r < utf8.RuneSelf:
		return separator
	case r == 'ー' || unicode.In(r, unspacedScripts...) && !unicode.IsPunct(r):
		return unspaced
	case unicode.In(r, unicode.L, unicode.N, unicode.M):
		return letter
	case unicode.Is(unicode.So, r):
		return symbol
	}
	return separator
}

func appendWords(terms []database.Term, text string, storing bool) []database.Term {
	text = fold(text) + " "
	start, class := 0, separator
	for i, r := range text {
		next := classify(r)
		if next == class && class != symbol {
			continue
		}
		switch class {
		case letter, symbol:
			terms = append(terms, wordTerm(text[start:i]))
		case unspaced:
			terms = appendPairs(terms, text[start:i], storing)
		}
		start, class = i, next
	}
	return terms
}

// appendPairs adds each pair of neighbouring characters. Stored text also gets
// each character alone, for a query of one character to find.
func appendPairs(terms []database.Term, run string, storing bool) []database.Term {
	singles := storing || utf8.RuneCountInString(run) == 1
	previous := -1
	for i, r := range run {
		end := i + utf8.RuneLen(r)
		if singles {
			terms = append(terms, wordTerm(run[i:end]))
		}
		if previous >= 0 {
			terms = append(terms, wordTerm(run[previous:end]))
		}
		previous = i
	}
	return terms
}

// optionalMarks are the marks that people leave out when they type: accents,
// Hebrew and Arabic vowel points, and variation selectors.
var optionalMarks = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1},
	{Lo: 0x0591, Hi: 0x05bd, Stride: 1},
	{Lo: 0x064b, Hi: 0x065f, Stride: 1},
	{Lo: 0xfe00, Hi: 0xfe0f, Stride: 1},
}}

// strokes replaces the letters whose accent Unicode does not split off.
var strokes = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "æ", "ae", "œ", "oe")

// fold removes the differences of case, accent and width.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	// ™ and its like would otherwise turn into letters of the word before them.
	text = strings.NewReplacer("™", " ", "℠", " ").Replace(text)
	text = norm.NFKD.String(cases.Fold().String(norm.NFKD.String(text)))
	text = strings.Map(func(r rune) rune {
		if unicode.In(r, optionalMarks, unicode.Cf) {
			return -1
		}
		return r
	}, text)
	return norm.NFC.String(strokes.Replace(text))
}
