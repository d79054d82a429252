package dag_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/runif"
)

func TestGraph_Accessors(t *testing.T) {
	graph := compileTasks(t,
		dag.Task{
			Key:       "c",
			DependsOn: slices.Concat(dag.When("a", dag.OutcomeFailed), dag.On("b", "a"), dag.When("a", dag.OutcomeSucceeded)),
		},
		dag.Task{Key: "a", Timeout: time.Second},
		newForEachTask("b", "{{tasks.a.output.rows}}", newTemplateTask("item", "{{tasks.a.values.n}} {{tasks.a.run_id}}"), "a"),
	)
	var parents []string
	for parent, outcome := range graph.Parents(0) {
		parents = append(parents, graph.Key(parent)+":"+string(outcome))
	}
	assert.Equal(t, []string{"a:", "a:failed", "b:"}, parents, "rule 2.3: a duplicate edge counts once")
	assert.Equal(t, []int{0, 2}, slices.Collect(graph.Children(1)))
	assert.Equal(t, []int{1, 2, 0}, slices.Collect(graph.Order()))
	assert.Equal(t, []dag.ValueReference{
		{Reference: "{{tasks.a.output.rows}}", Provider: 1},
		{Reference: "{{tasks.a.values.n}}", Provider: 1, Key: "n", Nested: true},
	}, graph.ValueReferences(2))

	_, err := graph.Index("item")
	require.ErrorIs(t, err, dag.ErrUnknownTask)
	require.ErrorContains(t, err, `use that task's key, "b"`)
}

// A Graph stores settings only for the tasks that have any, so it must detect each field of Task when no other is set.
func TestGraph_PreservesEachTaskField(t *testing.T) {
	validValues := map[string]any{
		"RunIf":     runif.AllSuccess,
		"Condition": &dag.ConditionTask{Op: dag.EqualTo},
		"ForEach":   &dag.ForEachTask{Inputs: "[]"},
	}
	for field := range reflect.TypeFor[dag.Task]().Fields() {
		task := dag.Task{Key: "a"}
		value := reflect.ValueOf(&task).Elem().FieldByIndex(field.Index)
		switch {
		case validValues[field.Name] != nil:
			value.Set(reflect.ValueOf(validValues[field.Name]))
		case value.CanInt():
			value.SetInt(1)
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
		case value.Kind() == reflect.String:
			value.SetString("b")
		case value.Kind() == reflect.Map:
			value.Set(reflect.MakeMap(value.Type()))
		case value.Kind() == reflect.Slice:
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		default:
			value.Set(reflect.New(value.Type().Elem()))
		}
		assert.Equal(t, task, compileTasks(t, task).Task(0), field.Name)
	}
}

func TestGraph_PreservesOriginalDependencies(t *testing.T) {
	outcomes := rapid.SampledFrom([]dag.Outcome{"", "", "", "", dag.OutcomeSucceeded, dag.OutcomeFailed})
	extras := rapid.SampledFrom([]dag.Extra{nil, nil, nil, nil, {"note": []byte("1")}})
	rapid.Check(t, func(t *rapid.T) {
		tasks := make([]dag.Task, rapid.IntRange(1, 40).Draw(t, "tasks"))
		for i := range tasks {
			tasks[i].Key = strconv.Itoa(i)
			if i == 0 {
				continue
			}
			for _, parent := range rapid.SliceOfN(rapid.IntRange(0, i-1), 0, 4).Draw(t, "parents") {
				tasks[i].DependsOn = append(tasks[i].DependsOn, dag.Dependency{
					Key:     strconv.Itoa(parent),
					Outcome: outcomes.Draw(t, "outcome"),
					Extra:   extras.Draw(t, "extra"),
				})
			}
		}
		job := dag.Job{Tasks: rapid.Permutation(tasks).Draw(t, "order")}
		graph, err := dag.Compile(job)
		require.NoError(t, err)
		require.Equal(t, job, graph.Job())
		for expectedIndex, task := range job.Tasks {
			actualIndex, err := graph.Index(task.Key)
			require.NoError(t, err)
			require.Equal(t, expectedIndex, actualIndex)
			_, err = graph.Index(task.Key + "x")
			require.ErrorIs(t, err, dag.ErrUnknownTask)
		}
	})
}

func TestGraph_SharesNoMemoryWithJob(t *testing.T) {
	var job dag.Job
	fillFields(&job, "first")
	filled := job.Tasks[0]
	filled.Condition.Op = dag.EqualTo
	job.Tasks = append(newTaskOfEachType("first"),
		dag.Task{
			Key:       "if",
			Condition: filled.Condition,
			Health:    filled.Health,
			Extra:     filled.Extra,
			DependsOn: []dag.Dependency{{Key: "SQL", Extra: filled.DependsOn[0].Extra}},
		},
		dag.Task{
			Key:     "loop",
			ForEach: &dag.ForEachTask{Inputs: "[]", Extra: filled.ForEach.Extra, Task: dag.Task{SQL: filled.SQL}},
		},
	)
	graph := compileJob(t, job)
	expected := encodeJSON(t, job)

	// Overwrite the argument of Compile, and the results of Graph.Job and Graph.Task.
	for _, mutated := range []dag.Job{job, graph.Job()} {
		for i := range mutated.Tasks {
			fillFields(&mutated.Tasks[i], "other")
			fillFields(new(graph.Task(i)), "other")
		}
		fillFields(&mutated, "other")
	}
	require.JSONEq(t, expected, encodeJSON(t, graph.Job()))
}

// newTaskOfEachType returns one task of each type that an executor runs, with every setting filled from content.
func newTaskOfEachType(content string) []dag.Task {
	var tasks []dag.Task
	for _, field := range []string{"Notebook", "PythonScript", "PythonWheel", "SQL", "DBT", "Pipeline", "JAR", "RunJob"} {
		task := dag.Task{Key: field}
		fillValue(reflect.ValueOf(&task).Elem().FieldByName(field), content, 0)
		tasks = append(tasks, task)
	}
	return tasks
}

// fillFields sets every string that is reachable from target to content, and every integer to len(content).
// It writes through existing pointers, slices and maps, so it exposes a field that a deep copy omits.
func fillFields[T any](target *T, content string) {
	fillValue(reflect.ValueOf(target).Elem(), content, 0)
}

func fillValue(value reflect.Value, content string, depth int) {
	switch value.Kind() {
	case reflect.String:
		value.SetString(content)
	case reflect.Int, reflect.Int64:
		value.SetInt(int64(len(content)))
	case reflect.Pointer:
		if value.Type() == reflect.TypeFor[*dag.ForEachTask]() && depth > 3 {
			return // The type is recursive.
		}
		if value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}
		fillValue(value.Elem(), content, depth+1)
	case reflect.Struct:
		for _, field := range value.Fields() {
			fillValue(field, content, depth+1)
		}
	case reflect.Slice:
		if value.Type() == reflect.TypeFor[json.RawMessage]() {
			value.SetBytes(append(value.Bytes()[:0], `"`+content+`"`...))
			return
		}
		if value.Len() == 0 {
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		}
		fillValue(value.Index(0), content, depth+1)
	case reflect.Map:
		if value.IsNil() {
			value.Set(reflect.MakeMap(value.Type()))
		}
		key := reflect.ValueOf("k")
		element := reflect.New(value.Type().Elem()).Elem()
		if existing := value.MapIndex(key); existing.IsValid() {
			element.Set(existing)
		}
		fillValue(element, content, depth+1)
		value.SetMapIndex(key, element)
	}
}
