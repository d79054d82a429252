package decimal_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dagrun/dagrun/dag/internal/decimal"
)

func parseAndCompare(t require.TestingT, a, b string) int {
	x, ok := decimal.Parse(a)
	require.True(t, ok, a)
	y, ok := decimal.Parse(b)
	require.True(t, ok, b)
	return decimal.Compare(x, y)
}

func TestCompare_MatchesBigRat(t *testing.T) {
	number := rapid.StringMatching(`[-+]?([019]{1,3}\.?|[019]{0,3}\.[019]{1,3})([eE][-+]?[0-3])?`)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			a := number.Draw(t, "a")
			b := number.Draw(t, "b")
			x, _ := new(big.Rat).SetString(a)
			y, _ := new(big.Rat).SetString(b)
			require.Equal(t, x.Cmp(y), parseAndCompare(t, a, b))
		}
	})
}

func TestCompare_HugeExponents(t *testing.T) {
	require.Equal(t, 0, parseAndCompare(t, "1e999999999999", " 10E999999999998 "))
	require.Equal(t, 1, parseAndCompare(t, "1e-999999999999", "-0"))
}

func TestParse_RejectsNonDecimalSyntax(t *testing.T) {
	for _, text := range []string{
		"", ".", "-", "e1", "1e", "1e1.5", "1.2.3", "1a1", "0x10", "1_000", "1,5", "--1", "NaN", "Inf", "1e99999999999999999999",
	} {
		_, ok := decimal.Parse(text)
		require.False(t, ok, text)
	}
}
