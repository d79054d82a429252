package local

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var testParameters = map[string]string{"a": "A", "b c": "B"}

// In expected, | separates the statements, and each is followed by its bound arguments.
func TestParseSQL_SplitsStatementsAndBindsParameters(t *testing.T) {
	const unchanged = "" // the source is one statement without parameters
	for _, test := range []struct {
		dialect          Dialect
		source, expected string
	}{
		{"", "x :a; ;\n y {{ b c }}, '{{a}}';", "x ? [A]|y ?, ? [B A]"},
		{Postgres, "x=:a, :a::int", "x=$1, $2::int [A A]"},
		{"", "-- ;:z\nx /* ;:z */ y -- ;", "x /* ;:z */ y"},
		{"", "x ';:z''' \";:z\" `;:z`", unchanged},
		{"", "x raw:z, f(x):z, l[i:z], v := 1", unchanged},
		{Postgres, "x '{{1,2},{3,4}}', '{{1}}', '{{z}} y'", unchanged},
		{Postgres, `x $$;:z$$ $t$ $$; $t$ E'\';' a$b$ /* /* ; */ ; */ y`, unchanged},
		{Postgres, `x '\'; y`, `x '\'|y`},
		{SQLite, `x [;:z] '\'; y /* /* */ z`, `x [;:z] '\'|y /* /* */ z`},
		{MySQL, "x '\\';:z' # ;:z\n y; /*! z */", "x '\\';:z' # ;:z\n y|/*! z */"},
		{"", "BEGIN; x; END; y", "BEGIN|x|END|y"},
		{"", "CREATE TABLE t (trigger int, begin int); y", "CREATE TABLE t (trigger int, begin int)|y"},
		{"", "CREATE TRIGGER t BEGIN x new.end; CASE y END; END; z", "CREATE TRIGGER t BEGIN x new.end; CASE y END; END|z"},
		{
			MySQL,
			"create procedure p() begin if x; end if; case y; end case; end; z",
			"create procedure p() begin if x; end if; case y; end case; end|z",
		},
		{Postgres, "CREATE RULE r DO (x; y)", unchanged},
	} {
		statements, err := parseSQL(test.source, test.dialect, testParameters)
		require.NoError(t, err, test.source)
		var actual []string
		for _, stmt := range statements {
			query, args := stmt.buildQuery(test.dialect)
			actual = append(actual, strings.TrimSuffix(fmt.Sprint(query, " ", args), " []"))
		}
		if test.expected == unchanged {
			test.expected = test.source
		}
		assert.Equal(t, test.expected, strings.Join(actual, "|"))
	}
}

func TestParseSQL_RejectsInvalidSource(t *testing.T) {
	for source, expectedError := range map[string]string{
		"x\n\n:z":       `3: no value for the parameter "z"`,
		"x '{{z}}'":     `no value for the parameter "z"`,
		"x '%{{a}}%'":   "{{a}} is inside quotes",
		"x\n'y\n":       "2: this ' is never closed",
		"x /* y":        "this /* is never closed",
		"x $t$ y":       "this $t$ is never closed",
		`x 'a\' :a 'b'`: "specify the SQL dialect",
	} {
		_, err := parseSQL(source, standardDialect, testParameters)
		require.ErrorContains(t, err, expectedError, source)
	}
}

// FuzzSQL checks that the parser reads the result of quoteString as one literal, for any input.
func FuzzSQL(f *testing.F) {
	for _, seed := range []string{`'; x :a`, `\'; x`, "CREATE TRIGGER BEGIN; $a$ /*! [", `\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, dialect := range []Dialect{standardDialect, SQLite, Postgres, MySQL} {
			statements, _ := parseSQL(input, dialect, testParameters)
			for _, stmt := range statements {
				require.Len(t, stmt.fragments, len(stmt.values)+1)
			}
			if literal, err := dialect.quoteString(input); err == nil && !strings.Contains(input, "{{") {
				statements, err := parseSQL("x "+literal+"; y", dialect, nil)
				require.NoError(t, err)
				require.Len(t, statements, 2)
				require.Equal(t, []string{"y"}, statements[1].fragments)
			}
		}
	})
}

func BenchmarkParseSQL(b *testing.B) {
	for _, statementCount := range []int{10, 10_000} {
		source := strings.Repeat("INSERT INTO t (a, b) VALUES (:a, 'it''s'); -- a row\n", statementCount)
		b.Run(fmt.Sprint(statementCount), func(b *testing.B) {
			b.SetBytes(int64(len(source)))
			for b.Loop() {
				_, err := parseSQL(source, Postgres, testParameters)
				require.NoError(b, err)
			}
		})
	}
}
