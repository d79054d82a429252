package jobjson

import (
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/suggest"
)

// IsControlField reports whether the named field affects the control flow of a
// run, as every duration does. Ignoring such a field would change the run without
// a warning, so a likely typo of its name is an error.
func IsControlField(name string) bool {
	switch name {
	case "tasks", "task_key", "depends_on", "run_if", "outcome", "disabled", "max_retries", "retry_on_timeout",
		"condition_task", "left", "op", "right", "for_each_task", "inputs", "concurrency", "task", "run_job_task",
		"notebook_task", "spark_python_task", "python_wheel_task", "spark_jar_task", "pipeline_task",
		"parameters", "default", "base_parameters", "named_parameters", "job_parameters",
		"max_concurrent_runs", "queue", "enabled",
		"schedule", "trigger", "continuous", "pause_status", "quartz_cron_expression", "timezone_id",
		"file_arrival", "table_update", "table_names", "condition", "periodic", "task_retry_mode":
		return true
	}
	_, unit := cutDurationUnit(name)
	return unit != 0
}

// synonymsByField lists, in normalized form, the common wrong names of control
// fields whose edit distance from the correct name is too large to detect.
var synonymsByField = map[string][]string{
	"depends_on":          {"depends", "dependency", "dependencies", "dependsupon", "dependenton"},
	"max_retries":         {"maxretry", "retries"},
	"disabled":            {"isdisabled"},
	"max_concurrent_runs": {"maxconcurrency", "maxconcurrent"},
	"concurrency":         {"maxconcurrency"},
	"for_each_task":       {"foreach"},
	"timezone_id":         {"timezone"},
}

// normalizeName removes separators and case, so that run_if, run-if and runIf
// are equal.
func normalizeName(name string) string {
	return strings.ToLower(strings.Map(func(r rune) rune {
		if strings.ContainsRune("_- .\u00a0", r) {
			return -1
		}
		return r
	}, name))
}

// findIntendedField returns the name of the control field of which unknownName is
// a likely typo, or "".
func (l *structLayout) findIntendedField(unknownName string) string {
	if unknownName == "run_id" || unknownName == "triggers" {
		return "" // Jobs API fields that resemble run_if and trigger
	}
	normalized := normalizeName(unknownName)
	for _, f := range l.fields {
		if f.typos != nil && f.typos.isLikelyTypo(normalized) {
			return f.name
		}
	}
	return ""
}

// A typoMatcher recognizes likely typos of the name of one control field. All of
// its strings are normalized.
type typoMatcher struct {
	name            string
	durationStem    string // name without its unit; "" unless the field is a duration
	synonyms        []string
	maxEditDistance int
}

func newTypoMatcher(name string) *typoMatcher {
	stem, _ := cutDurationUnit(name)
	matcher := &typoMatcher{name: normalizeName(name), durationStem: normalizeName(stem), synonyms: synonymsByField[name]}
	// Applications define task types of their own, whose names may be similar to
	// those of the built-in types.
	isTaskType := strings.HasSuffix(name, "_task")
	switch {
	case len(matcher.name) < 4:
		matcher.maxEditDistance = 0
	case len(matcher.name) <= 8 || isTaskType:
		matcher.maxEditDistance = 1
	default:
		matcher.maxEditDistance = 2
	}
	return matcher
}

func (m *typoMatcher) isLikelyTypo(normalizedName string) bool {
	return m.isDurationInAnyUnit(normalizedName) ||
		slices.Contains(m.synonyms, normalizedName) ||
		suggest.Distance(normalizedName, m.name, m.maxEditDistance) <= m.maxEditDistance
}

// isDurationInAnyUnit matches names such as timeout, timeout_ms and
// timeout_in_minutes for the field timeout_seconds.
func (m *typoMatcher) isDurationInAnyUnit(normalizedName string) bool {
	suffix, hasStem := strings.CutPrefix(normalizedName, m.durationStem)
	if m.durationStem == "" || !hasStem {
		return false
	}
	switch strings.TrimSuffix(strings.TrimPrefix(suffix, "in"), "s") {
	case "", "m", "milli", "millisecond", "sec", "second", "min", "minute", "h", "hour":
		return true
	}
	return false
}
