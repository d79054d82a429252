package recordjson_test

import (
	"encoding/json/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/internal/recordjson"
)

func TestComputeChecksum_DependsOnContentOnly(t *testing.T) {
	expected := recordjson.ComputeChecksum([]byte(`{"a":[1,"é\\",null],"b":{"c":true,"d":2}}`))
	for _, equivalent := range []string{
		`{"b":{"d":2,"c":true},"a":[1,"é\\",null]}`,
		"{\r\n\t\"a\" : [ 1 , \"\\u00e9\\\\\" , null\r\n] , \"b\" : { \"c\" : true , \"d\" : 2 } }",
		`{"checksum":"x","a":[1,"é\\",null],"b":{"c":true,"d":2}}`,
	} {
		assert.Equal(t, expected, recordjson.ComputeChecksum([]byte(equivalent)), equivalent)
	}
	for _, different := range []string{
		`{"a":["é\\",1,null],"b":{"c":true,"d":2}}`,
		`{"a":["1","é\\",null],"b":{"c":true,"d":2}}`,
		`{"a":[1,"é\\",null],"b":{"c":2,"d":true}}`,
		`{"a":[1,"é\\",null],"b":{"c":true,"d":2,"checksum":"x"}}`,
	} {
		assert.NotEqual(t, expected, recordjson.ComputeChecksum([]byte(different)), different)
	}
}

// buildJournal returns the entries of a run with the tasks a and loop, followed by deltas.
func buildJournal(t *testing.T, deltas ...recordjson.Record) (entries [][]byte) {
	snapshot := recordjson.Record{
		ID:     "r",
		Passes: []recordjson.Pass{{}},
		Tasks:  []recordjson.Task{{Key: "a", PreviousPasses: []recordjson.Task{{}}}, {Key: "loop", ForEach: &recordjson.ForEach{}}},
	}
	previousChecksum := ""
	for _, record := range append([]recordjson.Record{snapshot}, deltas...) {
		record.PreviousChecksum = previousChecksum
		data, err := recordjson.Marshal(&record)
		require.NoError(t, err)
		entries = append(entries, data)
		previousChecksum = record.Checksum
	}
	return entries
}

func newTaskDelta(task recordjson.Task) recordjson.Record {
	return recordjson.Record{Tasks: []recordjson.Task{task}}
}

func TestFoldJournal_KeepsWhatDeltasOmit(t *testing.T) {
	var deltas []recordjson.Record
	for number := range int32(recordjson.MaxRetriedAttempts + 2) {
		detail := &recordjson.TaskDetail{Retried: []recordjson.Attempt{{Number: number + 1}}}
		deltas = append(deltas, newTaskDelta(recordjson.Task{Key: "a", TaskDetail: detail}))
	}
	deltas = append(deltas,
		newTaskDelta(recordjson.Task{Key: "a", State: "SUCCESS"}),
		newTaskDelta(recordjson.Task{Key: "loop", Iteration: new(int32(1)), State: "RUNNING"}),
		newTaskDelta(recordjson.Task{Key: "loop", State: "RUNNING"}),
		newTaskDelta(recordjson.Task{Key: "loop", Iteration: new(int32(1)), State: "FAILED"}),
	)
	snapshot, err := recordjson.FoldJournal(buildJournal(t, deltas...))
	require.NoError(t, err)

	task := snapshot.Root.Tasks[0]
	assert.Equal(t, "SUCCESS", task.State)
	assert.Len(t, task.PreviousPasses, 1)
	require.Len(t, task.Retried, recordjson.MaxRetriedAttempts)
	assert.EqualValues(t, 3, task.Retried[0].Number)

	loop := snapshot.Root.Tasks[1].ForEach
	_, err = loop.FoldIterations(1)
	require.EqualError(t, err, "iteration is 1, but inputs has 1 items")
	iterations, err := loop.FoldIterations(2)
	require.NoError(t, err)
	assert.Nil(t, iterations[0])
	assert.Equal(t, "FAILED", iterations[1].State)
}

func TestFoldJournal_RejectsDeltaThatDoesNotApply(t *testing.T) {
	for expected, delta := range map[string]recordjson.Record{
		`task_key is "b", but the run has no such task`:        newTaskDelta(recordjson.Task{Key: "b"}),
		`iteration is 0, but task "a" has no for_each`:         newTaskDelta(recordjson.Task{Key: "a", Iteration: new(int32)}),
		"repair_history has the id 1, expected 0 to 0":         {Run: recordjson.Run{Passes: []recordjson.Pass{{RepairIndex: 1}}}},
		"child_number is 3, but the run has no such child run": {ChildRuns: []recordjson.Run{{ChildNumber: 3}}},
	} {
		_, err := recordjson.FoldJournal(buildJournal(t, delta))
		assert.EqualError(t, err, "entry 2: "+expected)
	}
}

// setNonZero gives field some value that is not omitted.
func setNonZero(t *testing.T, field reflect.Value) {
	switch kind := field.Kind(); {
	case kind == reflect.String:
		field.SetString("x")
	case kind == reflect.Bool:
		field.SetBool(true)
	case kind == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
	case kind == reflect.Slice:
		field.Set(reflect.MakeSlice(field.Type(), 0, 0))
	case kind == reflect.Map:
		field.Set(reflect.MakeMap(field.Type()))
	case field.CanInt():
		field.SetInt(1)
	case field.CanUint():
		field.SetUint(1)
	default:
		require.Fail(t, "unsupported field type", "%v", field.Type())
	}
}

func TestTaskList_WritesEveryField(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[recordjson.Task]()) {
		if field.Anonymous {
			continue
		}
		tasks := make([]recordjson.Task, 1)
		task := reflect.ValueOf(&tasks[0]).Elem()
		if _, err := task.FieldByIndexErr(field.Index); err != nil {
			tasks[0].TaskDetail = new(recordjson.TaskDetail)
		}
		setNonZero(t, task.FieldByIndex(field.Index))

		expected, err := json.Marshal(tasks, recordjson.Options)
		require.NoError(t, err)
		actual, err := json.Marshal(recordjson.TaskList(tasks), recordjson.Options)
		require.NoError(t, err)
		assert.Equal(t, string(expected), string(actual), field.Name)
	}
}
