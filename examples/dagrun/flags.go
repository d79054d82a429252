package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/render"
)

// findSetFlag returns the alphabetically first of the named flags that the command
// line sets, or "".
func findSetFlag(flags *flag.FlagSet, names ...string) (found string) {
	flags.Visit(func(f *flag.Flag) {
		if found == "" && slices.Contains(names, f.Name) {
			found = f.Name
		}
	})
	return found
}

// A listFlag is a flag that may be repeated, and whose values may be comma-separated lists.
type listFlag []string

func (l *listFlag) String() string { return strings.Join(*l, ",") }

func (l *listFlag) Set(value string) error {
	*l = append(*l, value)
	return nil
}

// splitItems splits each value at its commas. Since a task's key may contain a comma,
// a value for which isSingleItem returns true is not split. isSingleItem may be nil.
func (l listFlag) splitItems(isSingleItem func(value string) bool) (items []string) {
	for _, value := range l {
		if isSingleItem != nil && isSingleItem(value) {
			items = append(items, value)
			continue
		}
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// A mapFlag is a flag of the form name=value that may be repeated.
type mapFlag map[string]string

func (m *mapFlag) String() string { return fmt.Sprint(map[string]string(*m)) }

func (m *mapFlag) Set(pair string) error {
	name, value, ok := strings.Cut(pair, "=")
	if !ok || name == "" {
		return errors.New("expected name=value")
	}
	if *m == nil {
		*m = mapFlag{}
	}
	(*m)[name] = value
	return nil
}

// A formatFlag selects a renderer by name.
type formatFlag struct {
	name      string
	writeView renderFunc
}

type renderFunc func(io.Writer, render.Subject) error

const formatNames = "html, svg, mermaid, dot or text"

var renderersByFormat = map[string]renderFunc{
	"html":    render.HTML,
	"svg":     render.SVG,
	"mermaid": render.Mermaid,
	"dot":     render.DOT,
	"text":    render.Text,
}

func (f *formatFlag) String() string { return f.name }

func (f *formatFlag) Set(name string) error {
	f.name = name
	f.writeView = renderersByFormat[strings.ToLower(name)]
	if f.writeView == nil {
		return errors.New("use " + formatNames)
	}
	return nil
}

// The following functions declare the flags that several subcommands share.

func declareFormatFlag(flags *flag.FlagSet, defaultName string) *formatFlag {
	format := &formatFlag{name: defaultName, writeView: renderersByFormat[defaultName]}
	flags.Var(format, "format", "the view's `format`: "+formatNames)
	return format
}

func declareJSONFlag(flags *flag.FlagSet, isJSON *bool) {
	flags.BoolVar(isJSON, "json", false, "print the result as JSON")
}

func declareParamFlag(flags *flag.FlagSet, parameters *mapFlag) {
	flags.Var(parameters, "param", "set a job parameter, as `name=value`")
}

func declareIgnoreRunIfFlag(flags *flag.FlagSet, ignoreRunIf *bool) {
	flags.BoolVar(ignoreRunIf, "ignore-run-if", false, "run the selected tasks regardless of their parents' results")
}

func declareFailFlag(flags *flag.FlagSet) *listFlag {
	failingTasks := new(listFlag)
	flags.Var(failingTasks, "fail", "make each attempt of these `tasks` fail")
	return failingTasks
}
