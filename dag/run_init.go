package dag

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// newRootRun returns the record that a Machine starts from, and then owns.
func newRootRun(g *Graph, opts *RunOptions, now unixtime.Nanos) (*Run, error) {
	if opts.Resume != nil && g != nil {
		if err := g.validateSameJob(opts.Resume); err != nil {
			return nil, err
		}
		run := opts.Resume.cloneRun()
		run.promoteToRoot()
		return run, nil
	}
	run, err := newRun(g, opts.Selection, opts.Parameters)
	if err != nil {
		return nil, err
	}
	run.getLatestPass().start = now
	if run.Repairs() > 0 {
		run.promoteToRoot()
		return run, nil
	}
	run.id = cmp.Or(opts.ID, "1")
	if !isPrintable(run.id) {
		return nil, fmt.Errorf("RunOptions.ID is %q, which has a character that cannot be printed", run.id)
	}
	run.workspace = opts.Workspace
	run.trigger = opts.Trigger.cloneTrigger()
	run.trigger.Type = cmp.Or(run.trigger.Type, TriggerOneTime)
	if run.trigger.Time.IsZero() {
		run.trigger.Time = now.ToTime()
	}
	return run, nil
}

// promoteToRoot lets a child run be resumed or repaired without its parent.
func (r *Run) promoteToRoot() {
	if r.childNumber == 0 {
		return
	}
	r.childNumber = 0
	for _, child := range r.listChildRuns() {
		r.childCount = max(r.childCount, child.childNumber)
	}
}

// newRun returns the initial record of a normal run if selection is nil, and
// otherwise of a partial run or a repair.
func newRun(g *Graph, selection *Selection, parameters map[string]string) (*Run, error) {
	if g == nil || g.nodes == nil {
		return nil, errors.New("no graph: make one with Compile")
	}
	run := allocateRun(g)
	var err error
	switch {
	case selection == nil:
		run.initNormalRun(parameters)
	case selection.BaseRun == nil:
		err = run.initPartialRun(selection, parameters)
	default:
		err = run.initRepair(selection, parameters)
	}
	if err != nil {
		return nil, err
	}
	for name, value := range run.getLatestPass().explicitParameters {
		// JSON cannot represent it, so a resumed run would get another value.
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("parameter %q is not valid UTF-8", name)
		}
	}
	return run, nil
}

// allocateRun returns a Run with its first pass, in one allocation.
func allocateRun(g *Graph) *Run {
	allocation := new(struct {
		run    Run
		passes [1]passRecord
	})
	allocation.run.graph = g
	allocation.run.passes = allocation.passes[:]
	return &allocation.run
}

func (r *Run) initNormalRun(parameters map[string]string) {
	statuses := r.graph.initialStatuses
	nodes := r.graph.nodes[:len(statuses)]
	records := make([]taskRecord, len(statuses))
	for i, status := range statuses {
		records[i].status = status
		records[i].rule.Condition = nodes[i].condition
	}
	r.records = records
	r.passes[0].explicitParameters = mergeMaps(parameters)
}

func (r *Run) initPartialRun(selection *Selection, parameters map[string]string) error {
	r.initNormalRun(mergeMaps(parameters, selection.Parameters))
	for i := range r.records {
		r.records[i].status = rules.NotSelected
	}
	return r.selectTasks(selection)
}

// selectTasks resets the selected tasks for the latest pass, and then disables
// those of them that cannot run.
func (r *Run) selectTasks(selection *Selection) error {
	if len(selection.Tasks) == 0 {
		return errors.New("the selection has no tasks")
	}
	for _, selected := range selection.Tasks {
		if err := r.selectTask(selected, selection.IgnoreRunIf); err != nil {
			return err
		}
	}
	statuses := make([]rules.Status, len(r.records))
	for i := range statuses {
		statuses[i] = r.records[i].status
	}
	r.graph.propagateDisabled(statuses, r.records)
	for i, status := range statuses {
		r.records[i].status = status
	}
	return nil
}

func (r *Run) selectTask(selected Selected, ignoreRunIf bool) error {
	index, err := r.graph.Index(selected.Key)
	if err != nil {
		return err
	}
	record := &r.records[index]
	if record.status == rules.Blocked {
		return fmt.Errorf("task %q is selected twice", selected.Key)
	}
	isRepair := r.Repairs() > 0
	mode, ok := selected.SelectionReason.getEvaluationMode(isRepair, record.status)
	if !ok {
		return fmt.Errorf("task %q cannot be selected as %q here", selected.Key, selected.SelectionReason)
	}
	if ignoreRunIf && mode != rules.ModeNormal {
		mode = rules.ModeIgnoreRunIf
	}
	next := taskRecord{
		rule:          rules.Rule{Mode: mode, Condition: r.graph.nodes[index].condition},
		selectionCode: selected.SelectionReason.getCode(),
		repairIndex:   int32(r.Repairs()),
		attemptCount:  record.attemptCount,
	}
	if isRepair {
		next.detail = &taskDetail{previous: new(*record)}
	}
	*record = next
	return nil
}
