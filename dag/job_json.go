package dag

import (
	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// MarshalJSON encodes the job as job settings of the Jobs API. Unset fields are
// omitted, and equal jobs produce equal bytes.
func (j Job) MarshalJSON() ([]byte, error) { return marshalSettings(&j) }

// UnmarshalJSON replaces the job with the Jobs API job settings in data.
//
// It accepts the representations that occur in real files: 3.0 or "3" for an
// integer, "true" for a boolean, an enum in any case, a number or a boolean for a
// string, and a list for the inputs of a For each task. Unknown fields are stored
// in [Extra].
//
// It returns an [*InvalidJobError] that lists every value of the wrong type,
// duplicate field, and likely typo of a field that affects control flow, such as
// depends_no. The job is then unchanged. All other validation is left to [Compile].
func (j *Job) UnmarshalJSON(data []byte) error { return unmarshalSettings(data, j, jobjson.Decode) }

// MarshalJSON encodes the task by the rules of [Job.MarshalJSON].
func (t Task) MarshalJSON() ([]byte, error) { return marshalSettings(&t) }

// UnmarshalJSON decodes the task by the rules of [Job.UnmarshalJSON]. Each
// [Problem.Field] is relative to the task.
func (t *Task) UnmarshalJSON(data []byte) error { return unmarshalSettings(data, t, jobjson.Decode) }

func marshalSettings[T Job | Task](settings *T) ([]byte, error) {
	root, err := jobjson.Encode(settings)
	if err != nil {
		return nil, err
	}
	return root.AppendJSON(nil), nil
}

// unmarshalSettings replaces *target with the result of decode, which is
// jobjson.Decode or jobjson.DecodeStored. It leaves *target unchanged on an error,
// and if data is null.
func unmarshalSettings[T Job | Task](data []byte, target *T, decode func(*jsontree.Node, any) []jobjson.Problem) error {
	root, err := jsontree.ParseJSON(data, nil)
	if err != nil || root.Kind == jsontree.Null {
		return err
	}
	var decoded T
	var problems []*Problem
	for _, p := range decode(&root, &decoded) {
		problems = append(problems, &Problem{Kind: ProblemKind(p.Kind), Task: p.Task, Field: p.Field, Message: p.Message, Fix: p.Fix})
	}
	if problems != nil {
		return &InvalidJobError{Problems: problems}
	}
	*target = decoded
	return nil
}
