package dag

import "iter"

// A Plan is the initial state of a run. A task is [Disabled] if it will not be part
// of the run, and [Blocked] if its Run if will be evaluated. In the plan of a repair,
// a task that is kept has the state in which it ended.
type Plan struct{ run *Run }

// Plan shows the effect of disabled tasks on a normal run, before anything runs. It
// is computed by the first call, and then shared.
func (g *Graph) Plan() *Plan {
	cache := g.cache
	cache.planOnce.Do(func() {
		cache.plan.run, _ = newRun(g, nil, nil) // only a selection or a parameter can be invalid
	})
	return &cache.plan
}

// Preview is [Graph.Plan] for a partial run or a repair. It returns the error that
// starting the selection would return.
func (g *Graph) Preview(selection *Selection) (*Plan, error) {
	run, err := newRun(g, selection, nil)
	if err != nil {
		return nil, err
	}
	return &Plan{run: run}, nil
}

// Graph returns the job that is planned.
func (p *Plan) Graph() *Graph { return p.run.graph }

// Repair returns the ID that the planned repair will have, or 0 for a new run.
// A task whose [TaskRun.Repair] is lower is kept.
func (p *Plan) Repair() int { return p.run.Repairs() }

// Tasks yields every task, in the job's order.
func (p *Plan) Tasks() iter.Seq[TaskRun] { return p.run.Tasks() }

// At returns the task that has index i in the [Graph].
func (p *Plan) At(i int) TaskRun { return p.run.At(i) }

// Task returns the task with the given key, or an error as [Graph.Index] does.
func (p *Plan) Task(key string) (TaskRun, error) { return p.run.Task(key) }

// Disabled returns the keys of the tasks that will not be part of the run.
func (p *Plan) Disabled() []string {
	return p.filterKeys(func(index int32) bool { return p.run.records[index].status.IsDisabled() })
}

// Doomed returns the keys of the If/else and For each tasks that always fail,
// because a task that they read is disabled.
func (p *Plan) Doomed() []string {
	return p.filterKeys(func(index int32) bool {
		return !p.run.records[index].status.IsTerminal() && p.run.validateProviders(index) != nil
	})
}

// Kept returns the keys of the tasks that a repair leaves unchanged.
func (p *Plan) Kept() []string {
	return p.filterKeys(func(index int32) bool { return int(p.run.records[index].repairIndex) < p.Repair() })
}

// Stale returns the keys of the kept tasks that will be stale: see [TaskRun.Stale].
func (p *Plan) Stale() []string { return p.filterKeys(p.run.isStale) }

func (p *Plan) filterKeys(include func(index int32) bool) (keys []string) {
	for index, key := range p.run.graph.keys {
		if include(int32(index)) {
			keys = append(keys, key)
		}
	}
	return keys
}
