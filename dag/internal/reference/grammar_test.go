package reference_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag/internal/reference"
)

func TestParse_ClassifiesPaths(t *testing.T) {
	for path, expected := range map[string]reference.Reference{
		"job.id":                               {Kind: reference.KindJobProperty, Name: reference.JobID},
		"job_id":                               {Kind: reference.KindJobProperty, Name: reference.JobID},
		"job.parameters.a.b":                   {Kind: reference.KindParameter, Name: "a.b"},
		"backfill.day":                         {Kind: reference.KindTime, Name: reference.BackfillTime, TimePart: "day"},
		"job.trigger.table_update.s.t.version": {Kind: reference.KindTable, Name: "s.t"},
		"input.a":                              {Kind: reference.KindInput, InputPath: []string{"a"}},
		"task.name":                            {Kind: reference.KindSelfProperty, Name: reference.TaskName},
		"tasks.a.result_state":                 {Kind: reference.KindTaskProperty, Name: reference.TaskResultState, TaskKey: "a"},
		"tasks.a.values.n":                     {Kind: reference.KindValue, Name: "n", TaskKey: "a"},
		"tasks.a.output.rows":                  {Kind: reference.KindRows, TaskKey: "a"},
		"tasks.a.output.first_row.n":           {Kind: reference.KindFirstRow, Name: "n", TaskKey: "a"},
		"var.catalog":                          {Kind: reference.KindForeign},
	} {
		actual, ok := reference.Parse(strings.Split(path, "."))
		assert.True(t, ok, path)
		assert.Equal(t, expected, actual, path)
		assert.Equal(t, expected.TaskKey != "", actual.ReadsOtherTask(), path)
	}
}

func TestParse_RejectsUnknownNamesWithFix(t *testing.T) {
	for path, expectedFix := range map[string]string{
		"job.run_idd":          "did you mean {{job.run_id}}?",
		"job.start_time":       "did you mean {{job.start_time.iso_date}}?",
		"tasks.a.result_stat":  "did you mean {{tasks.a.result_state}}?",
		"task.something_other": "use one of the references that package dag documents",
	} {
		names := strings.Split(path, ".")
		_, ok := reference.Parse(names)
		assert.False(t, ok, path)
		assert.Equal(t, expectedFix, reference.SuggestFix(names), path)
	}
}

func TestSplitIterationKey_ParsesOnlyATrailingIndex(t *testing.T) {
	name, iteration, ok := reference.SplitIterationKey("a[0][12]")
	assert.True(t, ok)
	assert.Equal(t, "a[0]", name)
	assert.Equal(t, 12, iteration)
	for _, key := range []string{"a", "1]", "a[]", "a[-1]", "a[x]", "a[1", "a[1]b", "a[99999999999]"} {
		name, _, ok := reference.SplitIterationKey(key)
		assert.False(t, ok, key)
		assert.Equal(t, key, name)
	}
}
