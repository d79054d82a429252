// Package decimal compares decimal numbers exactly, in time linear in the length
// of their text. In contrast, math/big expands 1e999999999 to all of its digits.
package decimal

import (
	"cmp"
	"strconv"
	"strings"
)

// exponentBitSize leaves enough range in an int64 to add a digit count to a
// parsed exponent without overflow.
const exponentBitSize = 62

// A Number is sign × 0.digits × 10^exponent. The zero value is the number 0.
type Number struct {
	sign     int    // -1, 0 or +1
	digits   string // without leading or trailing zeros
	exponent int64
}

// Parse parses a decimal number such as 12, -0.5, .5 or 1.5E+3, and reports
// whether text is one. It ignores surrounding whitespace.
func Parse(text string) (Number, bool) {
	sign, unsigned := cutSign(strings.TrimSpace(text))
	mantissa, exponent, ok := cutExponent(unsigned)
	if !ok {
		return Number{}, false
	}
	integerPart, fractionPart, _ := strings.Cut(mantissa, ".")
	digits := integerPart + fractionPart
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return Number{}, false
	}
	significantDigits := strings.TrimLeft(digits, "0")
	if significantDigits == "" {
		return Number{}, true
	}
	return Number{
		sign:     sign,
		digits:   strings.TrimRight(significantDigits, "0"),
		exponent: exponent + int64(len(significantDigits)-len(fractionPart)),
	}, true
}

func cutSign(text string) (sign int, unsigned string) {
	if rest, isNegative := strings.CutPrefix(text, "-"); isNegative {
		return -1, rest
	}
	return 1, strings.TrimPrefix(text, "+")
}

func cutExponent(text string) (mantissa string, exponent int64, ok bool) {
	index := strings.IndexAny(text, "eE")
	if index < 0 {
		return text, 0, true
	}
	exponent, err := strconv.ParseInt(text[index+1:], 10, exponentBitSize)
	return text[:index], exponent, err == nil
}

// Compare returns -1, 0 or +1 if a is less than, equal to or greater than b.
func Compare(a, b Number) int {
	if a.sign != b.sign {
		return cmp.Compare(a.sign, b.sign)
	}
	magnitudeOrder := cmp.Or(cmp.Compare(a.exponent, b.exponent), strings.Compare(a.digits, b.digits))
	return a.sign * magnitudeOrder
}
