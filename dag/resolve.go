package dag

import (
	"fmt"
	"maps"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/internal/shellsplit"
)

// A resolver substitutes the references in the settings of one attempt.
//
// It reads only what cannot change while the attempt runs: the run's settings,
// and upstream tasks, which have ended. So an executor's goroutine may use it
// without a lock.
type resolver struct {
	task          taskRef
	attemptNumber int32
	parameters    map[string]string
}

// maxParameterBytes limits the parameters of a run, since defaults that refer
// to each other can double in size with each one.
const maxParameterBytes = 16 << 20

func newResolver(task taskRef, attemptNumber int32) (*resolver, error) {
	r := &resolver{task: task, attemptNumber: attemptNumber, parameters: task.parameters}
	if task.graph.defaults.isPerTask {
		return r, r.expandDefaults()
	}
	return r, nil
}

// expandDefaults sets r.parameters to the explicit parameters of the pass, and the
// job's defaults for the rest.
func (r *resolver) expandDefaults() error {
	graph := r.task.graph
	r.parameters = maps.Clone(r.task.run.passes[r.task.repairIndex].explicitParameters)
	byteCount := 0
	for _, index := range graph.defaults.order {
		parameter := &graph.job.Parameters[index]
		if _, isExplicit := r.parameters[parameter.Name]; isExplicit {
			continue
		}
		expanded := reference.Replace(parameter.Default, func(match reference.Match) (string, bool) {
			text, ok := r.resolveMatch(match)
			byteCount += len(text)
			return text, ok && byteCount <= maxParameterBytes
		})
		if byteCount > maxParameterBytes {
			return fmt.Errorf("parameter %q: the defaults expand to more than %d MiB", parameter.Name, maxParameterBytes>>20)
		}
		r.parameters = setMapEntry(r.parameters, parameter.Name, expanded)
	}
	return nil
}

// validateReferences returns an error if a reference of the task has no value.
func (r *resolver) validateReferences() error {
	references := r.task.getReferences()
	for i := range references {
		bound := &references[i]
		if _, isOverridden := r.parameters[bound.parameterName]; isOverridden && bound.parameterName != "" {
			continue
		}
		if _, err := r.resolveValue(bound); err != nil {
			return err
		}
	}
	return nil
}

// expandReferences replaces each reference in text that has a value.
func (r *resolver) expandReferences(text string) string {
	return reference.Replace(text, r.resolveMatch)
}

// resolveMatch returns the text of a reference, or false if it is to stay as written.
func (r *resolver) resolveMatch(match reference.Match) (string, bool) {
	bound, problemKind := r.task.graph.bindReference(match)
	if problemKind != "" || bound.Kind == reference.KindForeign {
		return "", false
	}
	value, err := r.resolveValue(&bound)
	return value.text, err == nil
}

// resolveSettings returns the task's settings as its executor gets them.
func (r *resolver) resolveSettings() Task {
	settings := r.task.graph.buildTask(r.task.getLocation(), func(_ fieldPath, text string) string { return r.expandReferences(text) })
	if named, _ := settings.getNamedParameters(); named != nil && len(r.parameters) > 0 {
		*named = mergeMaps(*named, r.parameters)
	}
	return settings
}

// getNamedParameters returns the map that a run's parameters are pushed down into,
// and its path. The map is nil for a task that takes a list, or no parameters.
func (t *Task) getNamedParameters() (parameters *map[string]string, path string) {
	switch {
	case t.Notebook != nil:
		return &t.Notebook.Parameters, "notebook_task.base_parameters"
	case t.PythonWheel != nil && len(t.PythonWheel.Parameters) == 0:
		return &t.PythonWheel.NamedParameters, "python_wheel_task.named_parameters"
	case t.SQL != nil:
		return &t.SQL.Parameters, "sql_task.parameters"
	case t.RunJob != nil:
		return &t.RunJob.Parameters, "run_job_task.job_parameters"
	}
	return nil, ""
}

// resolveCommands splits each command line into arguments. It returns nil if any
// line cannot be split.
func (r *resolver) resolveCommands(lines []string) (commands [][]string) {
	for _, line := range lines {
		args, ok := r.resolveCommand(line)
		if !ok {
			return nil
		}
		commands = append(commands, args)
	}
	return commands
}

// resolveCommand splits line before it substitutes values, so that no value can add
// an argument.
func (r *resolver) resolveCommand(line string) (args []string, ok bool) {
	// No argument of a process can contain NUL, so it is free to mark each value.
	const placeholder = "\x00"
	if strings.Contains(line, placeholder) {
		return nil, false
	}
	var values []string
	template := reference.Replace(line, func(match reference.Match) (string, bool) {
		text, ok := r.resolveMatch(match)
		if text == "" {
			return "", ok // on its own, an empty value is no argument
		}
		values = append(values, text)
		return placeholder, true
	})
	args, err := shellsplit.Split(template)
	if err != nil {
		return nil, false
	}
	for i, arg := range args {
		parts := strings.Split(arg, placeholder)
		for j := range len(parts) - 1 {
			parts[j] += values[0]
			values = values[1:]
		}
		args[i] = strings.Join(parts, "")
	}
	return args, true
}
