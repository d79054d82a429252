package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag"
)

// pageData is the JSON input of the page's script. The script contains no evaluation
// rules: it only follows these indices and displays these strings. A task is
// identified by its index in Tasks, and a displayState is an index into Styles.
type pageData struct {
	Name       string         `json:"name"`
	Headline   string         `json:"headline"`
	Width      int            `json:"width"` // of the diagram, in pixels
	Height     int            `json:"height"`
	Styles     []pageStyle    `json:"styles"`
	Tasks      []pageTask     `json:"tasks"`
	RootCauses []int          `json:"rootCauses,omitempty"`
	Properties []pageProperty `json:"properties,omitempty"`
	Parameters []pageProperty `json:"parameters,omitempty"`
	Timelines  []timeline     `json:"timelines,omitempty"`
}

// A pageProperty is a name and a value, as a JSON array.
type pageProperty [2]string

type pageStyle struct {
	Class       string `json:"class"`
	Label       string `json:"label"`
	Symbol      string `json:"symbol"`
	StrokeColor string `json:"strokeColor"`
	IsFailure   bool   `json:"isFailure"`
	TaskCount   int    `json:"taskCount"`
}

// A pageTask is a task, an iteration, or a task of a child run. Only the first kind
// has Parents, DirectCauses and CausesVia.
type pageTask struct {
	Key         string         `json:"key"`
	State       displayState   `json:"state"`
	Caption     string         `json:"caption"`
	Explanation string         `json:"explanation"`
	Error       string         `json:"error,omitempty"`
	Properties  []pageProperty `json:"properties,omitempty"`
	Attempts    []pageAttempt  `json:"attempts,omitempty"`
	Parents     []int          `json:"parents,omitempty"`
	// The root causes of the task are DirectCauses and, recursively, the root causes
	// of the tasks in CausesVia. Listing all of them for every task would take
	// quadratic space, so the page computes them for the selected task.
	DirectCauses []int      `json:"directCauses,omitempty"`
	CausesVia    []int      `json:"causesVia,omitempty"`
	Iterations   []pageTask `json:"iterations,omitempty"`
	ChildTasks   []pageTask `json:"childTasks,omitempty"`
}

type pageAttempt struct {
	State   displayState `json:"state"`
	Summary string       `json:"summary"`
	Error   string       `json:"error,omitempty"`
}

// buildPageData returns the data of v, except for Width and Height. It also returns
// the node labels, so that each task's explanation is computed only once.
func buildPageData(v *view) (pageData, []nodeLabel) {
	data := pageData{
		Name:     v.formatName(),
		Headline: v.formatHeadline(),
		Styles:   buildPageStyles(v),
		Tasks:    make([]pageTask, len(v.tasks)),
	}
	for _, task := range v.getRootCauses() {
		data.RootCauses = append(data.RootCauses, task.Index())
	}

	labels := make([]nodeLabel, len(v.tasks))
	for index, task := range v.tasks {
		explanation := task.Explain()
		labels[index] = v.buildNodeLabel(task, explanation)
		entry := buildPageTask(task, task.Key(), explanation)
		for _, edge := range labels[index].inEdges {
			entry.Parents = append(entry.Parents, edge.parentIndex)
		}
		if task.displayState == displayWillFail {
			entry.addDisabledProviders(v, task)
		}
		if task.State() == dag.Skipped || task.State() == dag.Disabled {
			entry.addDecisiveParents(v, task, explanation)
		}
		data.Tasks[index] = entry
	}

	if v.run != nil {
		passes := v.run.History()
		data.Parameters = buildParameters(passes[len(passes)-1].Parameters)
		data.Properties = removeEmptyProperties([]pageProperty{
			{"Started", formatTimestamp(v.run.Start())},
			{"Ended", formatTimestamp(v.run.End())},
		})
		data.Timelines = buildTimelines(v, passes)
	}
	return data, labels
}

func buildPageStyles(v *view) []pageStyle {
	pageStyles := make([]pageStyle, displayStateCount)
	for state := range displayStateCount {
		style := state.getStyle()
		pageStyles[state] = pageStyle{
			Class:       style.class,
			Label:       style.label,
			Symbol:      state.getLegendSymbol(),
			StrokeColor: style.strokeColor,
			IsFailure:   state.isFailure(),
			TaskCount:   v.stateCounts[state],
		}
	}
	return pageStyles
}

func buildParameters(values map[string]string) []pageProperty {
	var parameters []pageProperty
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parameters = append(parameters, pageProperty{Printable(name), escapeLines(values[name])})
	}
	return parameters
}

// addDisabledProviders adds the causes of a task that will fail: the disabled tasks
// whose values it references.
func (p *pageTask) addDisabledProviders(v *view, task taskView) {
	for _, reference := range v.graph.ValueReferences(task.Index()) {
		if reference.Nested {
			continue // fails the iterations, and not the For each task itself
		}
		provider := v.tasks[reference.Provider]
		if provider.displayState == displayUpstreamDisabled {
			p.CausesVia = append(p.CausesVia, reference.Provider)
		} else if provider.State() == dag.Disabled {
			p.DirectCauses = append(p.DirectCauses, reference.Provider)
		}
	}
}

// addDecisiveParents adds the causes of a skipped or disabled task: the parents
// whose edges decided its Run if condition.
func (p *pageTask) addDecisiveParents(v *view, task taskView, explanation dag.Explanation) {
	// explanation.Edges has the same order as Graph.Parents.
	edgeIndex := 0
	for parentIndex := range v.graph.Parents(task.Index()) {
		edge := explanation.Edges[edgeIndex]
		edgeIndex++
		if !edge.IsDecisive {
			continue
		}
		if edge.Reason != task.Reason() {
			p.DirectCauses = append(p.DirectCauses, parentIndex)
			continue
		}
		// If a later repair has changed the parent, its current causes are not those of task.
		parent := v.tasks[parentIndex]
		if parent.Reason() == edge.Reason && parent.Repair() <= task.Repair() {
			p.CausesVia = append(p.CausesVia, parentIndex)
		}
	}
}

// buildPageTask returns the entry that displays task as name, including its
// iterations and its child run.
func buildPageTask(task taskView, name string, explanation dag.Explanation) pageTask {
	runIf := ""
	if len(explanation.Edges) > 0 {
		runIf = string(explanation.RunIf)
	}
	entry := pageTask{
		Key:         Printable(name),
		State:       task.displayState,
		Caption:     task.formatCaption(),
		Explanation: Printable(explanation.Text),
		Properties: removeEmptyProperties([]pageProperty{
			{"Type", formatTaskType(task.Type())},
			{"Run if", runIf},
			{"Input", Printable(string(task.Input()))},
			{"Started", formatTimestamp(task.Start())},
		}),
	}
	for _, attempt := range task.History() {
		entry.Attempts = append(entry.Attempts, pageAttempt{
			State:   getDisplayState(attempt.State, ""),
			Summary: formatAttempt(attempt),
			Error:   formatError(attempt.Err),
		})
	}
	// The error is omitted if the attempts or the explanation already display it.
	if message := formatError(task.Err()); entry.Attempts == nil && !strings.Contains(entry.Explanation, message) {
		entry.Error = message
	}
	for iterationIndex, iteration := range task.Iterations() {
		key := formatIterationKey(iteration, iterationIndex)
		entry.Iterations = append(entry.Iterations, buildPageTask(newTaskView(iteration), key, iteration.Explain()))
	}
	if childRun := task.Child(); childRun != nil {
		childView := newView(childRun)
		for _, taskIndex := range sortTasks(childView.graph) {
			childTask := childView.tasks[taskIndex]
			entry.ChildTasks = append(entry.ChildTasks, buildPageTask(childTask, childTask.Key(), childTask.Explain()))
		}
	}
	return entry
}

// removeEmptyProperties removes, in place, the properties whose value is empty.
func removeEmptyProperties(properties []pageProperty) []pageProperty {
	return slices.DeleteFunc(properties, func(property pageProperty) bool { return property[1] == "" })
}

func formatError(err error) string {
	if err == nil {
		return ""
	}
	return escapeLines(err.Error())
}
