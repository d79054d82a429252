package jsontree

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
)

// maxYAMLNumberLength bounds the time that NormalizeNumber spends in math/big.
const maxYAMLNumberLength = 64

// IsNumber reports whether text is a number in JSON syntax.
func IsNumber(text string) bool {
	if text == "" {
		return false
	}
	startsAsNumber := text[0] == '-' || isDigit(text[0])
	return startsAsNumber && isDigit(text[len(text)-1]) && json.Valid([]byte(text))
}

// NormalizeNumber converts a YAML number, such as 1_000, 0x10 or .5, to JSON
// syntax, and reports whether text is such a number. It rejects a leading zero,
// because 007 is as likely to be an identifier as an octal number.
func NormalizeNumber(text string) (string, bool) {
	if IsNumber(text) {
		return text, true
	}
	// Go accepts some forms that YAML does not, such as the hexadecimal float 0x1p4.
	if len(text) > maxYAMLNumberLength || strings.ContainsAny(text, "/pP") || hasLeadingZero(text) {
		return "", false
	}
	if integer, ok := new(big.Int).SetString(text, 0); ok {
		return integer.String(), true
	}
	float, err := strconv.ParseFloat(text, 64)
	number := strconv.FormatFloat(float, 'g', -1, 64)
	return number, err == nil && IsNumber(number)
}

func hasLeadingZero(text string) bool {
	digits := strings.TrimLeft(text, "+-")
	return len(digits) > 1 && digits[0] == '0' && (isDigit(digits[1]) || digits[1] == '_')
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
