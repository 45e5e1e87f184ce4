package schema

import (
	"strconv"
	"strings"
)

const (
	// maxDigits bounds a number's length and exponent. It admits every float64,
	// and keeps the validator's exact arithmetic cheap.
	maxDigits   = 400
	numberRange = "a number has at most 400 characters and an exponent within ±400"
	// maxZeros is the most zeros that are written out in place of an exponent.
	maxZeros = 21
)

// A decimal is exactly digits × 10^exponent. The digits neither start nor end
// with a zero, so equal numbers are equal decimals.
type decimal struct {
	negative bool
	digits   string
	exponent int
}

// parseDecimal reads a valid JSON number, and reports whether it is in range.
func parseDecimal(number string) (decimal, bool) {
	if len(number) > maxDigits {
		return decimal{}, false
	}
	mantissa, negative := strings.CutPrefix(number, "-")
	exponent := 0
	if i := strings.IndexAny(mantissa, "eE"); i >= 0 {
		var err error
		exponent, err = strconv.Atoi(mantissa[i+1:])
		if err != nil || exponent < -maxDigits || exponent > maxDigits {
			return decimal{}, false
		}
		mantissa = mantissa[:i]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return decimal{}, true
	}
	exponent += len(padded) - len(digits) - len(fraction)
	return decimal{negative: negative, digits: digits, exponent: exponent}, true
}

// String returns the number's one spelling. Whatever fits a 64-bit integer is
// written as one.
func (d decimal) String() string {
	sign := ""
	if d.negative {
		sign = "-"
	}
	switch point := len(d.digits) + d.exponent; {
	case d.digits == "":
		return "0"
	case d.exponent > maxZeros || point < -maxZeros:
		return sign + d.digits + "e" + strconv.Itoa(d.exponent)
	case d.exponent >= 0:
		return sign + d.digits + strings.Repeat("0", d.exponent)
	case point > 0:
		return sign + d.digits[:point] + "." + d.digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", -point) + d.digits
	}
}

// canonicalNumber respells a valid JSON number.
func canonicalNumber(number string) string {
	if d, ok := parseDecimal(number); ok {
		return d.String()
	}
	return number
}
