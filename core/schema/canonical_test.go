package schema_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/mortise/mortise/core/schema"
)

// A number is mantissa × 10^exponent.
type number struct {
	mantissa int64
	exponent int
}

// The alphabet is small so that unequal values are often nearly equal.
var texts = rapid.StringOfN(rapid.RuneFrom([]rune("aA1 \"\\/\n<é\u2028😀")), 0, 3, -1)

func values(depth int) *rapid.Generator[any] {
	numbers := rapid.Custom(func(t *rapid.T) any {
		return number{
			mantissa: rapid.Int64().Draw(t, "mantissa"),
			exponent: rapid.IntRange(-50, 50).Draw(t, "exponent"),
		}
	})
	choices := []*rapid.Generator[any]{numbers, texts.AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		inner := values(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(texts, inner, 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

var objects = rapid.MapOfN(texts, values(2), 0, 4)

// spell writes a value in one of the many ways that JSON allows.
func spell(t *rapid.T, value any) string {
	var parts []string
	space := rapid.SampledFrom([]string{"", " ", "\r\n\t"}).Draw(t, "space")
	switch value := value.(type) {
	case nil:
		return "null" + space
	case number:
		return space + spellNumber(t, value)
	case string:
		return space + spellText(t, value) + space
	case []any:
		for _, item := range value {
			parts = append(parts, spell(t, item))
		}
		return "[" + space + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, name := range rapid.Permutation(slices.Sorted(maps.Keys(value))).Draw(t, "order") {
			parts = append(parts, spell(t, name)+":"+spell(t, value[name]))
		}
		return "{" + strings.Join(parts, ",") + space + "}"
	default:
		return fmt.Sprint(value)
	}
}

func spellNumber(t *rapid.T, n number) string {
	shift := rapid.IntRange(-25, 25).Draw(t, "shift")
	shifted, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", n.mantissa, shift))
	decimals := max(0, -shift) + rapid.IntRange(0, 2).Draw(t, "zeros")
	format := rapid.SampledFrom([]string{"%se%d", "%sE%+04d"}).Draw(t, "format")
	return fmt.Sprintf(format, shifted.FloatString(decimals), n.exponent-shift)
}

func spellText(t *rapid.T, text string) string {
	if rapid.Bool().Draw(t, "plain") {
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		fmt.Fprintf(&escaped, `\u%04X`, unit)
	}
	return `"` + escaped.String() + `"`
}

func canonical(t *rapid.T, raw string) []byte {
	arguments, err := schema.Parse([]byte(raw))
	if err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return arguments.JSON()
}

// meaning reads JSON with other code than that under test, and exact numbers.
func meaning(t *rapid.T, raw []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return exact(value)
}

func exact(value any) any {
	switch value := value.(type) {
	case json.Number:
		ratio, _ := new(big.Rat).SetString(string(value))
		return json.Number(ratio.String())
	case []any:
		for i := range value {
			value[i] = exact(value[i])
		}
	case map[string]any:
		for name := range value {
			value[name] = exact(value[name])
		}
	}
	return value
}

func TestCanonicalJSONIgnoresOrderSpaceAndSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := objects.Draw(t, "value")
		first, second := canonical(t, spell(t, value)), canonical(t, spell(t, value))
		if !bytes.Equal(first, second) {
			t.Fatalf("%s differs from %s", first, second)
		}
	})
}

// Since the canonical form means exactly what was given, different values
// cannot share one.
func TestCanonicalJSONKeepsDifferentValuesApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := spell(t, objects.Draw(t, "value"))
		if got := canonical(t, given); !reflect.DeepEqual(meaning(t, got), meaning(t, []byte(given))) {
			t.Fatalf("%s became %s", given, got)
		}
	})
}

func TestWholeNumbersAreWrittenAsIntegers(t *testing.T) {
	arguments := schema.Arguments{"a": json.Number("1e18"), "b": json.Number("-0.0"), "c": 7, "d": 1e21}
	wantJSON(t, arguments.JSON(), `{"a":1000000000000000000,"b":0,"c":7,"d":1000000000000000000000}`)
}
