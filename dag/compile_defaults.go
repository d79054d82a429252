package dag

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/internal/topology"
)

// parameterDefaults specifies how to expand the defaults of a job's parameters.
type parameterDefaults struct {
	// order has the index of each parameter after those that its default refers to.
	order []int32
	// isPerTask reports that a default refers to the task that reads it.
	isPerTask bool
}

// compileDefaults validates the job's parameters, and sets c.defaults.
func (c *compiler) compileDefaults() {
	parameters := c.job.Parameters
	if len(parameters) == 0 {
		return
	}
	indexByName := c.indexParameters()
	names := slices.Sorted(maps.Keys(indexByName))
	c.defaults = parameterDefaults{}
	order, cycles := topology.SortDepthFirst(len(parameters), func(index int32) []int32 {
		return c.bindDefault(index, indexByName, names)
	})
	c.defaults.order = order
	for _, cycle := range cycles {
		path := formatCycle(cycle, func(index int) string { return parameters[index].Name })
		c.reportParameterProblem(cycle[0], ProblemCycle, "default", "the defaults refer to each other: "+path, "give one of them a plain value")
	}
}

func (c *compiler) indexParameters() map[string]int32 {
	indexByName := make(map[string]int32, len(c.job.Parameters))
	for index := range int32(len(c.job.Parameters)) {
		name := c.job.Parameters[index].Name
		_, isDuplicate := indexByName[name]
		if name == "" {
			c.reportParameterProblem(index, ProblemValue, "name", "the parameter has no name", "give it one")
		} else if isDuplicate {
			c.reportParameterProblem(index, ProblemDuplicate, "name", fmt.Sprintf("the parameter %q is declared twice", name), "keep one")
		}
		indexByName[name] = index
	}
	return indexByName
}

// bindDefault validates the references in the default of the parameter at index,
// and returns the parameters that they read. names has every parameter's name, sorted.
func (c *compiler) bindDefault(index int32, indexByName map[string]int32, names []string) (dependencies []int32) {
	report := func(message, fix string) {
		c.reportParameterProblem(index, ProblemBadReference, "default", message, fix)
	}
	for match := range reference.FindAll(c.job.Parameters[index].Default) {
		parsed, isKnown := reference.Parse(match.Path)
		dependency, isDeclared := indexByName[parsed.Name]
		switch {
		case !isKnown:
			report("unknown reference "+match.Text, reference.SuggestFix(match.Path))
		case parsed.Kind == reference.KindInput || parsed.ReadsOtherTask():
			report(match.Text+" has no value when a run starts", "use it in the settings of the task that needs it")
		case parsed.Kind == reference.KindSelfProperty:
			c.defaults.isPerTask = true
		case parsed.Kind == reference.KindParameter && isDeclared:
			dependencies = append(dependencies, dependency)
		case parsed.Kind == reference.KindParameter:
			report(match.Text+" names no parameter of the job", c.suggestName(parsed.Name, slices.Values(names), "declare it"))
		}
	}
	return dependencies
}

func (c *compiler) reportParameterProblem(index int32, kind ProblemKind, field, message, fix string) {
	c.reportProblem(jobLocation, kind, fmt.Sprintf("parameters[%d].%s", index, field), message, fix)
}

// inheritDefaults returns g with the parameter defaults of original, the graph that
// a run began with, so that a repair processes the same date or table. Parameters
// that original lacks keep their defaults.
func (g *Graph) inheritDefaults(original *Graph) (*Graph, error) {
	hasSameDefault := func(a, b Parameter) bool { return a.Name == b.Name && a.Default == b.Default }
	if slices.EqualFunc(g.job.Parameters, original.job.Parameters, hasSameDefault) {
		return g, nil
	}
	c := compiler{Graph: new(*g)}
	c.cache = new(graphCache)
	c.job.Parameters = slices.Clone(original.job.Parameters)
	isInherited := map[string]bool{}
	for _, parameter := range original.job.Parameters {
		isInherited[parameter.Name] = true
	}
	for _, parameter := range g.job.Parameters {
		if !isInherited[parameter.Name] {
			c.job.Parameters = append(c.job.Parameters, parameter)
		}
	}
	c.compileDefaults()
	return c.Graph, c.buildError()
}
