package sim

import (
	"errors"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A Script stubs tasks: it maps a task key to one [Step] for each attempt, in order.
// The last step repeats, and a task that is not listed succeeds immediately. Each
// repair, each iteration and each child run starts again at the first step.
//
// The nested task of a For each is listed by its own key or by the loop's key, and one
// iteration as key[i], where i starts at 0. The tasks of child jobs are also listed by
// their keys. Listing a run_job_task stubs the whole child job, which is then not run.
//
// A listed If/else takes exactly one step, whose result ([True], [False] or [Fail])
// replaces the comparison. That step must have no duration, values, rows or executor.
type Script map[string][]Step

// A Step specifies the behavior of one attempt. The zero Step succeeds immediately.
//
// Its JSON form has the fields result, seconds, error, permanent, values and rows.
// If permanent is true, the error is wrapped with [dag.Permanent].
type Step struct {
	// Result specifies how the attempt ends.
	Result Result
	// Duration is the virtual time that the attempt takes.
	Duration time.Duration
	// Err is the error of a failing attempt. Setting it implies [Fail].
	Err error
	// Values and Rows are the attempt's output. They are encoded as JSON, and set when it ends.
	Values map[string]any
	Rows   []map[string]any
	// Executor, if set, is called to produce the result, values and rows.
	Executor dag.Executor
}

// A Result specifies how a [Step] ends.
type Result string

// The results of a step. The empty Result is equivalent to Succeed.
const (
	Succeed Result = "succeed"
	Fail    Result = "fail"
	Cancel  Result = "cancel" // the task is canceled while it runs
	Hang    Result = "hang"   // the attempt runs until it is stopped
	True    Result = "true"   // only for an If/else
	False   Result = "false"  // only for an If/else
)

// ErrScripted is the error of a failing step whose Err is nil.
var ErrScripted = errors.New("scripted failure")
