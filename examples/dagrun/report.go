package main

import (
	"encoding/json"
	"errors"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/render"
)

// saveAndPrintRun saves a run if destination is not nil, prints it, and returns the
// error for its exit status. A non-nil driverErr is the reason that the run did not
// end. Such a run cannot be repaired, so destination is then left unchanged.
func (c *console) saveAndPrintRun(saved savedRun, driverErr error, destination *runFile, isJSON bool) error {
	var saveErr error
	switch {
	case destination == nil:
	case driverErr == nil:
		saveErr = destination.saveRun(saved)
	default:
		saveErr = errors.New("the run was not saved")
	}
	printErr := c.printRun(saved, isJSON)
	if err := errors.Join(driverErr, saveErr, printErr); err != nil {
		return err
	}
	switch {
	case saved.Run.State() == dag.SuccessWithFailures:
		return exitError(exitWithFailures)
	case saved.Run.Err() != nil:
		return exitError(exitFailed)
	}
	return nil
}

func (c *console) printRun(saved savedRun, isJSON bool) error {
	if isJSON {
		return c.printJSON(newRunReport(saved))
	}
	return render.Text(c.stdout, saved.Run)
}

// A runReport is the output of --json for a run.
type runReport struct {
	Job       string       `json:"job"`
	RunID     string       `json:"run_id"`
	Simulated bool         `json:"simulated"`
	Result    dag.State    `json:"result"`
	Repairs   int          `json:"repairs"`
	Seconds   float64      `json:"seconds"` // of the latest pass
	Tasks     []taskReport `json:"tasks"`
}

type taskReport struct {
	Key         string                     `json:"task_key"`
	State       dag.State                  `json:"state"`
	Reason      dag.Reason                 `json:"reason"`
	Attempts    int                        `json:"attempts"`
	Explanation string                     `json:"explanation"`
	RootCauses  []string                   `json:"root_causes,omitempty"`
	Error       string                     `json:"error,omitempty"`
	Outcome     dag.Outcome                `json:"outcome,omitempty"`
	Values      map[string]json.RawMessage `json:"values,omitempty"`
	Rows        json.RawMessage            `json:"rows,omitempty"`
	Stale       bool                       `json:"stale,omitempty"`
}

func newRunReport(saved savedRun) runReport {
	run := saved.Run
	report := runReport{
		Job:       saved.Source.Job,
		RunID:     run.ID(),
		Simulated: saved.Mode == modeSimulated,
		Result:    run.State(),
		Repairs:   run.Repairs(),
	}
	if run.Ended() {
		latestPass := run.History()[run.Repairs()]
		report.Seconds = run.End().Sub(latestPass.Start).Seconds()
	}
	for task := range run.Tasks() {
		report.Tasks = append(report.Tasks, newTaskReport(task))
	}
	return report
}

func newTaskReport(task dag.TaskRun) taskReport {
	report := taskReport{
		Key:         task.Key(),
		State:       task.State(),
		Reason:      task.Reason(),
		Attempts:    task.Attempts(),
		Explanation: task.Explain().Text,
		RootCauses:  task.RootCauses(),
		Outcome:     task.Outcome(),
		Values:      task.Values(),
		Rows:        task.Rows(),
		Stale:       task.Stale(),
	}
	if err := task.Err(); err != nil {
		report.Error = err.Error()
	}
	return report
}
