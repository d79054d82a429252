// Package lint is static analysis for jobs. It reports what can go wrong in any run
// of a job, and answers queries such as "can publish run although validate failed?".
//
// It encodes the job as a Boolean circuit and searches that with a SAT solver. A
// [Possible] verdict has a [Witness]: an example or counterexample that has been
// replayed through package sim. A [Never] verdict is a proof. If the solver exhausts
// its budget, the verdict is [Undecided], never a guess.
//
// # Scope
//
// The results apply to normal runs. They do not apply to partial runs, to repairs, or
// to runs that are canceled or time out as a whole. In a normal run, each task is
// assumed to behave as follows, independently of the others:
//
//   - A task succeeds, fails or is canceled while it runs. A timeout counts as a
//     failure, and a run_job_task as one task.
//   - An If/else with a reference in an operand is true or false. It can also fail,
//     if it reads a task's value or compares numbers. One with literal operands has
//     the outcome that they give. One that reads only the result_state or error_code
//     of one task has the outcome that this task's final state gives. Those that make
//     the same comparison of job parameters have the same outcome.
//   - A For each succeeds or fails. Inputs that come from a reference have at least
//     one item.
//   - A task that runs sets every value that is read from it, even if it then fails,
//     and the run has every parameter that is read.
package lint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag"
)

// Options configures a [Linter]. The zero value applies every rule but [Databricks].
type Options struct {
	// Databricks adds findings for the settings that Databricks would reject.
	Databricks bool
	// Waive lists the findings to suppress.
	Waive []Waiver
	// Budget is the maximum number of SAT solver conflicts in one method call. What is
	// unresolved by then is undecided. The default is 200,000. The work of a call is
	// also limited in proportion to the job's size, and a Budget above the default
	// raises that limit too. Neither limit is a duration, so the results are the same
	// on every machine.
	Budget int
}

// A Waiver suppresses the findings of a rule on a task. An empty Task matches every
// task, and an empty Rule every rule. At least one of the two must be set.
type Waiver struct {
	Rule Rule   `json:"rule,omitempty"`
	Task string `json:"task_key,omitempty"`
}

// A Linter analyzes one job. It is safe for concurrent use: its fields are immutable,
// and each method call builds its own circuit.
type Linter struct {
	analysis         *jobAnalysis
	checksDatabricks bool
	conflictBudget   int
	waivers          map[Waiver]bool
}

// New returns a Linter for a job. It returns an error if opts.Budget is negative, or
// if a waiver names an unknown rule or task.
func New(g *dag.Graph, opts Options) (*Linter, error) {
	if g == nil || g.Len() == 0 {
		return nil, errors.New("no graph: create one with dag.Compile")
	}
	if opts.Budget < 0 {
		return nil, fmt.Errorf("the budget %d is negative: use 0 for the default", opts.Budget)
	}
	waivers := map[Waiver]bool{}
	for _, waiver := range opts.Waive {
		if err := validateWaiver(g, waiver); err != nil {
			return nil, fmt.Errorf("cannot waive: %w", err)
		}
		waivers[waiver] = true
	}
	analysis, err := analyzeJob(g)
	if err != nil {
		return nil, err
	}
	return &Linter{
		analysis:         analysis,
		checksDatabricks: opts.Databricks,
		conflictBudget:   cmp.Or(opts.Budget, defaultConflictBudget),
		waivers:          waivers,
	}, nil
}

func validateWaiver(g *dag.Graph, waiver Waiver) error {
	if waiver == (Waiver{}) {
		return errors.New("both Waiver.Rule and Waiver.Task are empty: set at least one")
	}
	if waiver.Rule != "" && !slices.Contains(allRules, waiver.Rule) {
		return fmt.Errorf("unknown rule %q: use one of %v", waiver.Rule, allRules)
	}
	if waiver.Task == "" {
		return nil
	}
	_, err := g.Index(waiver.Task)
	return err
}

func (l *Linter) isWaived(rule Rule, taskKey string) bool {
	return l.waivers[Waiver{Rule: rule, Task: taskKey}] || l.waivers[Waiver{Rule: rule}] || l.waivers[Waiver{Task: taskKey}]
}

func (l *Linter) buildModel() *model { return newModel(l.analysis, l.conflictBudget) }

// Findings returns the job's findings, sorted by rule and then in the job's task
// order. If there are none, the result is empty but not nil.
func (l *Linter) Findings() []Finding { return l.collectFindings(l.buildModel()) }

func (l *Linter) collectFindings(m *model) []Finding {
	c := checker{model: m, linter: l, findings: []Finding{}}
	c.checkDoomedTasks()
	c.checkUnreachableTasks()
	c.checkUnsetValues()
	// This constrains the model, so no check that uses the solver may follow it.
	c.checkMaskedFailures()
	if l.checksDatabricks {
		c.checkDatabricksCompatibility()
	}
	return c.findings
}
