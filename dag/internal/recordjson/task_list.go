package recordjson

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// A TaskList is a list of tasks or iterations.
type TaskList []Task

// MarshalJSONTo writes the same JSON as the default encoding, in less time. The
// encoder spends most of its time on testing fields that it then omits, so a task
// that has only a summary is encoded as that smaller struct.
func (l TaskList) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for i := range l {
		if err := l[i].encodeTask(encoder); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}

func (t *Task) encodeTask(encoder *jsontext.Encoder) error {
	if t.hasOnlySummary() {
		return json.MarshalEncode(encoder, &t.TaskSummary)
	}
	return json.MarshalEncode(encoder, t)
}

// hasOnlySummary must test every other field: TestTaskList_WritesEveryField checks that.
func (t *Task) hasOnlySummary() bool {
	return !t.Interrupted && !t.Resumed && !t.DurationExceeded && t.TaskDetail == nil &&
		t.ResultState == "" && t.TerminationCode == "" && t.ForEach == nil && t.PreviousPasses == nil
}
