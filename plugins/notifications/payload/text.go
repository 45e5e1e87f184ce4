package payload

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

// text returns an object's member as text, without the space around it.
func text(object gjson.Result, path string) string {
	return strings.TrimSpace(scalar(object.Get(path)))
}

// scalar keeps a number's spelling. Null, a list and an object give nothing.
func scalar(value gjson.Result) string {
	switch value.Type {
	case gjson.String:
		return clean(value.Str)
	case gjson.Number, gjson.True, gjson.False:
		return value.Raw
	default:
		return ""
	}
}

// clean replaces what an escape can spell and a record cannot hold, and gives
// lines one kind of ending.
func clean(s string) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	s = strings.ReplaceAll(s, "\x00", "\uFFFD")
	s = strings.ReplaceAll(s, "\r\n", "\n")
	return strings.ReplaceAll(s, "\r", "\n")
}

// keyword folds the ways in which people type a fixed word.
func keyword(typed string) string {
	return strings.TrimSuffix(strings.ToLower(norm.NFKC.String(typed)), ".")
}

// each visits a list's elements. Anything else counts as a list of one.
func each(list gjson.Result, visit func(gjson.Result)) {
	if list.IsObject() {
		visit(list)
		return
	}
	list.ForEach(func(_, element gjson.Result) bool {
		visit(element)
		return true
	})
}

// pairs returns an object's members that hold text, sorted, since some senders
// change their order from one repeat to the next.
func pairs(object gjson.Result) (all []Pair) {
	if !object.IsObject() {
		return nil
	}
	object.ForEach(func(name, member gjson.Result) bool {
		if value := strings.TrimSpace(scalar(member)); value != "" {
			all = append(all, Pair{Label: clean(name.Str), Value: value})
		}
		return true
	})
	slices.SortStableFunc(all, func(a, b Pair) int { return strings.Compare(a.Label, b.Label) })
	return slices.CompactFunc(all, func(a, b Pair) bool { return a.Label == b.Label })
}

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func (m *Message) addLink(label, address string) {
	if address != "" {
		m.Links = append(m.Links, Link{Label: label, URL: address})
	}
}
