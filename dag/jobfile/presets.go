package jobfile

import (
	"cmp"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// targetPresets holds a target's defaults for job settings. A field is nil if the
// target has no such default.
type targetPresets struct {
	pauseStatus       *jsontree.Node
	maxConcurrentRuns *jsontree.Node
}

// resolvePresets returns the presets that affect when runs start. In particular, a
// schedule in a development target must not fire unless it is explicitly unpaused.
func (b *bundle) resolvePresets(s *substituter) targetPresets {
	pauseStatus := b.config.Get("presets").Get("trigger_pause_status")
	maxConcurrentRuns := b.config.Get("presets").Get("jobs_max_concurrent_runs")
	if mode := b.config.Get("mode"); strings.EqualFold(mode.Scalar(), "development") {
		pauseStatus = cmp.Or(pauseStatus, &jsontree.Node{Kind: jsontree.String, Pos: mode.Pos, Text: "PAUSED"})
		maxConcurrentRuns = cmp.Or(maxConcurrentRuns, &jsontree.Node{Kind: jsontree.Number, Pos: mode.Pos, Text: "4"})
	}
	var presets targetPresets
	if pauseStatus != nil {
		presets.pauseStatus = s.expandNode(pauseStatus)
	}
	if maxConcurrentRuns != nil {
		presets.maxConcurrentRuns = s.expandNode(maxConcurrentRuns)
	}
	return presets
}

// applyToJob returns a copy of job with the presets in the fields that it does not set.
func (p targetPresets) applyToJob(job jsontree.Node) jsontree.Node {
	for _, key := range []string{"schedule", "trigger", "continuous"} {
		if trigger := job.Get(key); trigger != nil {
			job = withMember(job, withDefault(*trigger, "pause_status", p.pauseStatus))
		}
	}
	return withDefault(job, "max_concurrent_runs", p.maxConcurrentRuns)
}

// withDefault returns a copy of mapping in which key has defaultValue, unless key
// is already set or defaultValue is not.
func withDefault(mapping jsontree.Node, key string, defaultValue *jsontree.Node) jsontree.Node {
	if mapping.Kind != jsontree.Map || isSet(mapping.Get(key)) || !isSet(defaultValue) {
		return mapping
	}
	member := *defaultValue
	member.Key = key
	return withMember(mapping, member)
}
