package main

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	messageLength = 100
	// tagMark occurs once in every message and nowhere else in an answer, so
	// messages can be counted without parsing it.
	tagMark = "~"
)

// vocabulary holds made-up words of two to nine letters.
var vocabulary = makeVocabulary(1 << 13)

// A message is text that needs no escaping in JSON and ends in a tag.
type message string

// compose returns the nth message, which is the same for every server. As in
// prose, a few words are common and most are rare.
func compose(n int) message {
	var random rand.PCG
	random.Seed(uint64(n), 1)
	tag := tagMark + strconv.Itoa(n) + "."

	var text strings.Builder
	text.Grow(2 * messageLength)
	for text.Len()+len(tag) < messageLength-3 {
		commonest := uint64(len(vocabulary)) >> (random.Uint64() % 11)
		text.WriteString(vocabulary[random.Uint64()%commonest])
		text.WriteByte(' ')
	}
	text.WriteString(tag)
	return message(text.String())
}

// tag returns the part that tells this message from the others.
func (m message) tag() string {
	return string(m[max(0, strings.LastIndex(string(m), tagMark)):])
}

func makeVocabulary(size int) []string {
	random := rand.New(rand.NewPCG(1, 1))
	words := make([]string, size)
	for i := range words {
		word := make([]byte, 2+random.IntN(8))
		for j := range word {
			word[j] = byte('a' + random.IntN(26))
		}
		words[i] = string(word)
	}
	return words
}
