package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/dagrun/dagrun/dag/lint"
)

// A lintQuery has the flags that query the linter, instead of listing its findings.
type lintQuery struct {
	can        listFlag
	needs      string
	ifFails    string
	ifDisabled string
}

func newLintQuery(flags *flag.FlagSet) *lintQuery {
	q := new(lintQuery)
	flags.Var(&q.can, "can", "query whether one run can have all these `facts`, as in publish=runs,validate=fails")
	flags.StringVar(&q.needs, "needs", "", "query what must happen for a `task` to run")
	flags.StringVar(&q.ifFails, "if-fails", "", "query what is skipped if a `task` fails")
	flags.StringVar(&q.ifDisabled, "if-disabled", "", "query what is skipped if a `task` is disabled")
	return q
}

func (q *lintQuery) countSetFlags() (count int) {
	for _, value := range []string{q.can.String(), q.needs, q.ifFails, q.ifDisabled} {
		if value != "" {
			count++
		}
	}
	return count
}

func (q *lintQuery) evaluateQuery(job *loadedJob, options lint.Options) (fmt.Stringer, error) {
	linter, err := lint.New(job.graph, options)
	switch {
	case err != nil:
		return nil, err
	case q.countSetFlags() > 1:
		return nil, errors.New("use one of --can, --needs, --if-fails and --if-disabled at a time")
	case q.needs != "":
		return linter.Needs(q.needs)
	case q.ifFails != "":
		return linter.IfFails(q.ifFails)
	case q.ifDisabled != "":
		return linter.IfDisabled(q.ifDisabled)
	}
	facts, err := parseFacts(q.can, job)
	if err != nil {
		return nil, err
	}
	return linter.Can(facts...)
}

// parseFacts parses the values of --can.
func parseFacts(values listFlag, job *loadedJob) (facts []lint.Fact, err error) {
	isSingleFact := func(value string) bool {
		fact := splitFact(value)
		return job.hasTask(fact.Task) && !strings.Contains(fact.Kind, ",")
	}
	for _, item := range values.splitItems(isSingleFact) {
		fact := splitFact(item)
		if fact.Task == "" && item != lint.Green().Kind {
			return nil, fmt.Errorf("--can: write %q as task=kind, such as load=fails, or as green", item)
		}
		facts = append(facts, fact)
	}
	return facts, nil
}

// splitFact splits task=kind at the last =, since a task's key may contain one.
func splitFact(item string) lint.Fact {
	task, kind, ok := strings.CutLast(item, "=")
	if !ok {
		return lint.Fact{Kind: item}
	}
	return lint.Fact{Task: task, Kind: kind}
}
