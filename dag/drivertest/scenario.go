package drivertest

import (
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
)

//go:embed runs.yaml repairs.yaml
var scenarioFiles embed.FS

// A scenario is a job and a sequence of runs and repairs of it.
type scenario struct {
	Name  string         `json:"name"`
	Job   dag.Job        `json:"job"`
	Steps []scenarioStep `json:"steps"`
}

// A scenarioStep starts a new run, or repairs the latest run. Either Run or Repair is set.
type scenarioStep struct {
	Run    *runRequest     `json:"run"`
	Repair *repair.Request `json:"repair"`
	// Disable and Enable list task keys. They change the job for this step and all later steps.
	Disable []string    `json:"disable"`
	Enable  []string    `json:"enable"`
	Script  sim.Script  `json:"script"`
	Expect  expectation `json:"expect"`
}

// A runRequest has the options of a new run. It is a partial run if Only is set.
type runRequest struct {
	Only        []string          `json:"only"`
	IgnoreRunIf bool              `json:"ignore_run_if"`
	Parameters  map[string]string `json:"job_parameters"`
}

// An expectation is the expected result of a scenarioStep. The keys of its maps are task keys.
type expectation struct {
	// IsRejected means that the job or the request is invalid, so the driver is not called.
	IsRejected bool      `json:"refused"`
	Result     dag.State `json:"result"`
	// TaskStates has STATE or STATE/REASON for every task.
	TaskStates map[string]string `json:"tasks"`

	// The remaining fields are optional.
	AttemptCounts  map[string]int      `json:"attempts"`
	ElapsedSeconds *float64            `json:"seconds"`
	RootCauses     map[string][]string `json:"root_causes"`
}

// loadScenarios parses one of scenarioFiles. It converts the YAML to JSON first, because
// jobs, scripts and repair requests are decoded from JSON.
func loadScenarios(fileName string) ([]scenario, error) {
	yamlData, err := scenarioFiles.ReadFile(fileName)
	if err != nil {
		return nil, err
	}
	var document any
	if err := yaml.Unmarshal(yamlData, &document); err != nil {
		return nil, err
	}
	jsonData, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	var scenarios []scenario
	if err := json.Unmarshal(jsonData, &scenarios); err != nil {
		return nil, err
	}
	return scenarios, nil
}

// runScenario runs each step of s on driver, and compares the record with the step's expectation.
func runScenario(t *testing.T, s scenario, driver Driver) {
	var latestRun *dag.Run
	for i, step := range s.Steps {
		stepNumber := i + 1
		step.updateDisabledTasks(s.Job.Tasks)
		c, err := step.buildCase(s.Job, latestRun)
		switch {
		case err != nil && step.Expect.IsRejected:
			continue
		case err != nil:
			t.Fatalf("step %d: the request was rejected: %v", stepNumber, err)
		case step.Expect.IsRejected:
			t.Fatalf("step %d: the request was accepted, expected an error", stepNumber)
		}

		latestRun = driver(t, c)
		if latestRun == nil {
			t.Fatalf("step %d: the driver returned no record", stepNumber)
		}
		for _, mismatch := range step.Expect.findMismatches(latestRun) {
			t.Errorf("step %d: %s", stepNumber, mismatch)
		}
	}
}

// updateDisabledTasks applies s.Disable and s.Enable to tasks.
func (s scenarioStep) updateDisabledTasks(tasks []dag.Task) {
	for i := range tasks {
		task := &tasks[i]
		switch {
		case slices.Contains(s.Disable, task.Key):
			task.Disabled = true
		case slices.Contains(s.Enable, task.Key):
			task.Disabled = false
		}
	}
}

// buildCase compiles job and computes the run options of the step. A repair applies to latestRun.
func (s scenarioStep) buildCase(job dag.Job, latestRun *dag.Run) (Case, error) {
	g, err := dag.Compile(job)
	if err != nil {
		return Case{}, err
	}
	c := Case{Graph: g, Script: s.Script}
	if s.Repair != nil {
		c.Options.Selection, err = repair.Select(g, latestRun, *s.Repair)
		return c, err
	}
	c.Options.Parameters = s.Run.Parameters
	if s.Run.Only != nil {
		c.Options.Selection, err = repair.Only(g, s.Run.Only...)
		if err != nil {
			return Case{}, err
		}
		c.Options.Selection.IgnoreRunIf = s.Run.IgnoreRunIf
	}
	return c, nil
}

// findMismatches returns a message for each difference between run and e.
func (e expectation) findMismatches(run *dag.Run) []string {
	var mismatches []string
	compareValues := func(label string, expected, actual any) {
		if fmt.Sprint(expected) != fmt.Sprint(actual) {
			mismatches = append(mismatches, fmt.Sprintf("%s is %v, expected %v", label, actual, expected))
		}
	}
	compareValues("the result", e.Result, run.State())
	compareValues("the task count", len(e.TaskStates), run.Graph().Len())
	for task := range run.Tasks() {
		key := task.Key()
		compareValues(fmt.Sprintf("the state of %s (%s)", key, task.Explain().Text), e.TaskStates[key], formatTaskState(task))
		if expected, ok := e.AttemptCounts[key]; ok {
			compareValues("the attempt count of "+key, expected, task.Attempts())
		}
		if expected, ok := e.RootCauses[key]; ok {
			compareValues("the list of root causes of "+key, expected, task.RootCauses())
		}
	}
	if e.ElapsedSeconds != nil {
		pass := run.History()[run.Repairs()]
		compareValues("the elapsed time in seconds", *e.ElapsedSeconds, pass.End.Sub(pass.Start).Seconds())
	}
	return mismatches
}

// formatTaskState returns STATE, or STATE/REASON if the task has a reason.
func formatTaskState(task dag.TaskRun) string {
	if task.Reason() == "" {
		return string(task.State())
	}
	return fmt.Sprintf("%s/%s", task.State(), task.Reason())
}
