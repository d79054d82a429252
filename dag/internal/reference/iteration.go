package reference

import (
	"strconv"
	"strings"
)

// SplitIterationKey parses key[n], by which scripts and tests name an iteration.
// It returns any other key unchanged, with ok false.
func SplitIterationKey(key string) (name string, iteration int, ok bool) {
	name, suffix, _ := strings.CutLast(key, "[")
	digits, isClosed := strings.CutSuffix(suffix, "]")
	if !isClosed {
		return key, 0, false
	}
	number, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return key, 0, false
	}
	return name, int(number), true
}
