package records

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func finds(query, stored string) bool {
	have, want := appendWords(nil, stored, true), queryTerms(query)
	for _, term := range want {
		if !slices.Contains(have, term) {
			return false
		}
	}
	return len(want) > 0
}

func TestWordsAreFoundAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		query, stored string
		found         bool
	}{
		{"creme", "Crème brûlée", true},
		{"CRÈME", "cre\u0300me", true},
		{"strasse", "Straße", true},
		{"lodz", "Łódź", true},
		{"istanbul", "İstanbul", true},
		{"abc", "ＡＢＣ", true},
		{"cooperate", "co\u00adoperate", true},
		{"mortise", "Mortise™", true},
		{"can't", "it can’t be", true},
		{"db-3.internal:5432", "at db-3.internal:5432.", true},
		{"磁盘", "服务器的磁盘已满", true},
		{"盘", "服务器的磁盘已满", true},
		{"盘磁", "服务器的磁盘已满", false},
		{"サーバー", "本番ｻｰﾊﾞｰが停止", true},
		{"서버", "서버가 멈췄다", true},
		{"db", "数据库db宕机", true},
		{"🔥", "prod🔥🔥", true},
		{"कल", "काल", false},
		{"disk", "disks", false},
		{"disk full", "the disk", false},
		{`"`, `a "quote"`, false},
	} {
		if got := finds(c.query, c.stored); got != c.found {
			t.Errorf("%q in %q: found is %t, want %t", c.query, c.stored, got, c.found)
		}
	}
}

func TestAnyTextFindsItselfAmongOtherWords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		stored := rapid.String().Draw(t, "before") + " " + text + " " + rapid.String().Draw(t, "after")
		if len(queryTerms(text)) > 0 && !finds(text, stored) {
			t.Fatalf("%q is not found in %q", text, stored)
		}
	})
}
