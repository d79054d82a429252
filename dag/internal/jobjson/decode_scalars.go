package jobjson

import (
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// These limits bound the time and memory that math/big needs for one number.
const (
	maxNumberLength       = 1000
	maxExponentDigitCount = 3
)

// decodeString returns the value of node for the string field f. A number or a
// boolean is accepted as its source text.
func (d *decoder) decodeString(node *jsontree.Node, f *field) string {
	switch {
	case node.Kind == jsontree.List && f.name == "inputs":
		d.checkNestedDuplicates(node)
		return string(d.marshalNode(node))
	case node.Kind.IsCollection():
		d.reportMismatch(node, "a string", "put it in quotes")
	case node.Kind == jsontree.Number && f.name == "job_id":
		if id, ok := parseRational(node.Text); ok && id.IsInt() {
			return id.RatString()
		}
		d.reportMismatch(node, "an integer or a string", "put it in quotes")
	case f.enumValues != nil:
		return d.decodeEnum(node, f)
	}
	return node.Text
}

// decodeEnum returns the canonical form of an enum value in any case. It returns
// an unknown value unchanged, for dag.Compile to reject.
func (d *decoder) decodeEnum(node *jsontree.Node, f *field) string {
	for _, value := range f.enumValues {
		if strings.EqualFold(node.Text, value) {
			return value
		}
	}
	// An unresolved substitution is reported here, because only the caller of Decode
	// can explain how to give it a value.
	if strings.Contains(node.Text, "${") {
		d.reportMismatch(node, "one of "+strings.Join(f.enumValues, ", "), "replace the substitution with its value")
	}
	return node.Text
}

// isExecutorPlaceholder reports whether node is a substitution or a reference in
// full_refresh, the only boolean field that is read by executors alone. Such a
// value stays in Extra, where an executor can resolve it.
func (f *field) isExecutorPlaceholder(node *jsontree.Node) bool {
	return f.name == "full_refresh" && (strings.Contains(node.Text, "${") || strings.Contains(node.Text, "{{"))
}

func (d *decoder) decodeBool(node *jsontree.Node) bool {
	value, ok := ParseBool(node.Text)
	if !ok {
		d.reportMismatch(node, "true or false", "write one of the two")
	}
	return value
}

// ParseBool parses true, yes, on and their opposites, in any case.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// decodeNumber decodes an integer, or a duration in f.unit.
func (d *decoder) decodeNumber(node *jsontree.Node, target reflect.Value, f *field) {
	scale := max(int64(f.unit), 1)
	if integer, err := strconv.ParseInt(node.Text, 10, 32); err == nil {
		target.SetInt(integer * scale) // 2^31 seconds fit in a time.Duration
		return
	}
	number, isNumber := parseRational(strings.TrimSpace(node.Text))
	if isNumber {
		number.Mul(number, big.NewRat(scale, 1))
	}
	switch {
	case f.isDuration() && !isNumber:
		d.reportMismatch(node, "a number", "write it in digits, without a unit")
	case f.isDuration() && !number.IsInt():
		d.reportMismatch(node, "an integer number of nanoseconds", "round it")
	case !isNumber || !number.IsInt():
		d.reportMismatch(node, "an integer", "write it in digits, without a fraction")
	case !number.Num().IsInt64() || target.OverflowInt(number.Num().Int64()):
		maxValue := (int64(math.MaxInt64) >> (64 - target.Type().Bits())) / scale
		fix := "use a number whose absolute value is at most " + strconv.FormatInt(maxValue, 10)
		d.reportProblem(kindValue, QuoteIfUnprintable(node.Text)+" is out of range", fix)
	default:
		target.SetInt(number.Num().Int64())
	}
}

// parseRational returns the exact value of a JSON or YAML number, and reports
// whether text is one.
func parseRational(text string) (*big.Rat, bool) {
	number, ok := jsontree.NormalizeNumber(text)
	if !ok || len(number) > maxNumberLength {
		return nil, false
	}
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	if len(strings.TrimLeft(exponent, "+-0")) > maxExponentDigitCount {
		return nil, false
	}
	return new(big.Rat).SetString(number)
}
