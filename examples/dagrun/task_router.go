package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

// A jobResolver returns the graph of a job that a run_job_task names.
type jobResolver func(dag.JobID) (*dag.Graph, error)

// A taskRouter builds the Mux that overrides the local executor for the tasks that
// --exec and --fail name.
type taskRouter struct {
	mux        dag.Mux
	executor   *local.Executor
	job        *loadedJob
	index      *jobIndex
	resolveJob jobResolver
}

func newTaskRouter(executor *local.Executor, job *loadedJob, index *jobIndex, resolveJob jobResolver) *taskRouter {
	return &taskRouter{
		mux:        dag.Mux{ByKey: map[string]dag.Executor{}, ByType: map[dag.TaskType]dag.Executor{}, Default: executor},
		executor:   executor,
		job:        job,
		index:      index,
		resolveJob: resolveJob,
	}
}

// addCommands adds a route for each value of --exec.
func (r *taskRouter) addCommands(commandLines map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(commandLines)) {
		args, err := local.SplitCommand(commandLines[name])
		if err != nil {
			return newUsageError("--exec %s: %w", name, err)
		}
		if err := r.addCommand(name, r.executor.Command(args[0], args[1:]...)); err != nil {
			return err
		}
	}
	return nil
}

// addCommand routes name to executor. name is a task's key, or else * or a task type.
func (r *taskRouter) addCommand(name string, executor dag.Executor) error {
	if _, isKey := r.index.tasksByKey[name]; isKey {
		return r.addTaskRoute("--exec", name, executor)
	}
	switch {
	case name == "*":
		r.mux.Default = executor
	case r.index.hasTaskType[dag.TaskType(name)]:
		r.mux.ByType[dag.TaskType(name)] = executor
	case strings.HasSuffix(name, "_task"):
		return newUsageError("--exec: no task has the key or the type %q", name)
	default:
		return r.newUnknownTaskError("--exec", name)
	}
	return nil
}

// addFailures routes the tasks of --fail to an executor that always fails.
func (r *taskRouter) addFailures(keys []string) error {
	alwaysFail := dag.ExecutorFunc(func(context.Context, *dag.Attempt) error {
		return errors.New("failure injected by --fail")
	})
	for _, key := range keys {
		if err := r.addTaskRoute("--fail", key, alwaysFail); err != nil {
			return err
		}
	}
	return nil
}

// addTaskRoute routes one task to executor. It rejects a task that no executor receives.
func (r *taskRouter) addTaskRoute(flagName, key string, executor dag.Executor) error {
	entry, ok := r.index.tasksByKey[key]
	if !ok {
		return r.newUnknownTaskError(flagName, key)
	}
	if entry.task.RunJob != nil {
		if child, _ := r.resolveJob(entry.task.RunJob.JobID); child != nil {
			return newUsageError("%s: %q runs another job of the file; name a task of that job", flagName, key)
		}
	} else if entry.task.Condition != nil {
		return newUsageError("%s: %q is an If/else, which has no executor; name another task", flagName, key)
	}
	r.mux.ByKey[entry.key] = executor
	return nil
}

func (r *taskRouter) newUnknownTaskError(flagName, key string) error {
	_, err := r.job.graph.Index(key) // its error suggests the most similar key
	return fmt.Errorf("%s: %w", flagName, err)
}
