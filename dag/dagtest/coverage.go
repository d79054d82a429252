package dagtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint"
	"github.com/dagrun/dagrun/runif"
)

// Coverage records which branches and failure handlers the tests exercise: each outcome
// of an If/else, each dependency on the outcome failed or skipped, and each task whose
// Run if requires a failure. It also covers the child jobs that run.
//
// The zero value is ready for use as [Job.Coverage], and is safe for concurrent use.
// Tests that load the same job separately contribute to the same coverage.
type Coverage struct {
	mu   sync.Mutex              // guards jobs and their uncoveredGoals
	jobs map[string]*jobCoverage // by the fingerprint from findCoverageGoals
}

// A coverageGoal is a list of facts that must all hold in one run.
type coverageGoal = []lint.Fact

// A jobCoverage is the coverage of one job.
type jobCoverage struct {
	graph          *dag.Graph
	uncoveredGoals []coverageGoal
}

// A Gap is a branch or a failure handler that no test exercised.
type Gap struct {
	// Job is the job's name.
	Job string
	// Facts did not all hold in any one run.
	Facts []lint.Fact
	// Witness is a run that would cover the gap, or nil if lint cannot decide.
	Witness *lint.Witness
}

// String describes the gap, and a run that would cover it.
func (g Gap) String() string {
	facts := joinStrings(g.Facts, " and ")
	description := "no run in which " + facts
	if g.Job != "" {
		description = fmt.Sprintf("job %q: %s", g.Job, description)
	}
	if g.Witness != nil && g.Witness.String() != facts {
		description += fmt.Sprintf(" (it does when %v)", g.Witness)
	}
	return description
}

// findCoverageGoals returns the goals of a job, and a fingerprint that is equal for
// separately loaded copies of the job.
func findCoverageGoals(g *dag.Graph) (goals []coverageGoal, fingerprint string) {
	var structure strings.Builder
	structure.WriteString(g.Name())
	for task := range g.Plan().Tasks() {
		key := task.Key()
		fmt.Fprintf(&structure, "\n%s\n%s", key, task.State())
		if task.Type() == dag.TypeCondition {
			goals = append(goals, coverageGoal{lint.Is(key, true)}, coverageGoal{lint.Is(key, false)})
		}
		if runIf := task.Explain().RunIf; runIf == runif.AtLeastOneFailed || runIf == runif.AllFailed {
			goals = append(goals, coverageGoal{lint.Runs(key)})
		}
		for parent, outcome := range g.Parents(task.Index()) {
			fmt.Fprint(&structure, " ", parent, outcome)
			if outcome == dag.OutcomeFailed || outcome == dag.OutcomeSkipped {
				dependency := dag.Dependency{Key: g.Key(parent), Outcome: outcome}
				goals = append(goals, coverageGoal{lint.Met(dependency), lint.Runs(key)})
			}
		}
	}
	return goals, fmt.Sprint(structure.String(), goals)
}

// isGoalCovered reports whether every fact of goal holds in run.
func isGoalCovered(goal coverageGoal, run *dag.Run) bool {
	for _, fact := range goal {
		if !fact.In(run) {
			return false
		}
	}
	return true
}

// addRun adds run to the coverage of g, and its child runs to that of their jobs. g differs
// from run.Graph() if the test has disabled tasks.
func (c *Coverage) addRun(g *dag.Graph, run *dag.Run) {
	c.removeCoveredGoals(g, run)
	for child := range iterateChildRuns(run) {
		c.addRun(child.Graph(), child)
	}
}

// removeCoveredGoals removes the goals of g that run covers. It registers g on its first run.
func (c *Coverage) removeCoveredGoals(g *dag.Graph, run *dag.Run) {
	goals, fingerprint := findCoverageGoals(g)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.jobs == nil {
		c.jobs = map[string]*jobCoverage{}
	}
	job := c.jobs[fingerprint]
	if job == nil {
		job = &jobCoverage{graph: g, uncoveredGoals: goals}
		c.jobs[fingerprint] = job
	}
	job.uncoveredGoals = slices.DeleteFunc(job.uncoveredGoals, func(goal coverageGoal) bool {
		return isGoalCovered(goal, run)
	})
}

// Gaps returns the branches and handlers that no run has exercised so far, grouped by job
// and in task order. It omits those that lint proves unreachable.
func (c *Coverage) Gaps() []Gap {
	c.mu.Lock()
	defer c.mu.Unlock()
	var gaps []Gap
	for _, fingerprint := range slices.Sorted(maps.Keys(c.jobs)) {
		job := c.jobs[fingerprint]
		for i, result := range job.queryUncoveredGoalsLocked() {
			if result.Verdict != lint.Never {
				gaps = append(gaps, Gap{Job: job.graph.Name(), Facts: slices.Clone(job.uncoveredGoals[i]), Witness: result.Witness})
			}
		}
	}
	return gaps
}

// queryUncoveredGoalsLocked returns, for each of j.uncoveredGoals, whether some run can
// cover it. If lint returns an error, every goal is undecided, and so remains a gap.
// The caller must hold Coverage.mu.
func (j *jobCoverage) queryUncoveredGoalsLocked() []lint.Answer {
	if len(j.uncoveredGoals) == 0 {
		return nil
	}
	if linter, err := lint.New(j.graph, lint.Options{}); err == nil {
		if results, err := linter.CanEach(j.uncoveredGoals...); err == nil {
			return results
		}
	}
	return slices.Repeat([]lint.Answer{{Verdict: lint.Undecided}}, len(j.uncoveredGoals))
}

// WantAll fails the test if there is a gap, or if no run has been recorded. To include
// parallel subtests, call it in a cleanup function of their parent test.
func (c *Coverage) WantAll(t testing.TB) {
	t.Helper()
	if !c.hasRuns() {
		t.Errorf("coverage has recorded no run; set Job.Coverage, and call WantAll after the tests")
		return
	}
	if gaps := c.Gaps(); len(gaps) > 0 {
		t.Errorf("the tests never took these branches and handlers:\n%s", joinStrings(gaps, "\n"))
	}
}

func (c *Coverage) hasRuns() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.jobs) > 0
}
