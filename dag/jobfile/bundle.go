package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// A bundle is the configuration of a bundle for one target. It is empty if no
// document is a part of a bundle.
type bundle struct {
	target      string   // the selected target, or ""
	targetNames []string // all targets, in definition order

	parts        []*jsontree.Node // the documents, in merge order
	targetLayers []*jsontree.Node // the selected target, from each part that defines it
	config       jsontree.Node    // parts and targetLayers merged, for substitutions

	jobs []jobDefinition
	// otherTargetByJob maps the key of each job that only other targets define to
	// the first of those targets.
	otherTargetByJob map[string]string
}

// addBundlePart validates the structure of a document of a bundle, adds it to
// l.bundleParts, and reads the files that it includes.
func (l *loader) addBundlePart(document *jsontree.Node) {
	members := l.checkMapping(document, "a file of a bundle", "include", "targets", "resources", "variables")
	if len(members) == 0 {
		return
	}
	if hasAnyKey(document, "tasks") && len(getJobResources(document)) == 0 {
		l.reportErrorf(document.Pos, "a file of a bundle must have its job under resources.jobs.<key>")
	}
	l.checkMapping(document.Get("bundle"), "bundle")
	l.checkScope(document)
	for _, key := range []string{"targets", "environments"} {
		for _, target := range l.checkMapping(document.Get(key), key) {
			l.checkMapping(&target, "the target "+target.Key, "default", "resources", "variables")
			l.checkScope(&target)
		}
	}
	l.bundleParts = append(l.bundleParts, document)
	if include := document.Get("include"); l.checkKind(include, jsontree.List, "include") {
		for i := range include.Children {
			l.includeEntry(&include.Children[i])
		}
	}
}

// checkScope validates the variables and resources of a scope, which is a document
// of a bundle or a target.
func (l *loader) checkScope(scope *jsontree.Node) {
	l.checkMapping(scope.Get("variables"), "variables")
	l.checkMapping(scope.Get("resources"), "resources", "jobs")
	for _, job := range l.checkMapping(scope.Get("resources").Get("jobs"), "resources.jobs") {
		l.checkKind(&job, jsontree.Map, "the job "+job.Key)
	}
}

func getJobResources(scope *jsontree.Node) []*jsontree.Node {
	return getMembersAt(scope, "resources", "jobs")
}

// buildBundle selects a target and collects the jobs of l.bundleParts. Errors that
// have no position of their own are reported at rootPos.
func (l *loader) buildBundle(rootPos jsontree.Pos) *bundle {
	b := &bundle{parts: l.bundleParts}
	layersByTarget := map[string][]*jsontree.Node{}
	for _, part := range b.parts {
		for _, target := range append(getMembersAt(part, "targets"), getMembersAt(part, "environments")...) {
			if layersByTarget[target.Key] == nil {
				b.targetNames = append(b.targetNames, target.Key)
			}
			layersByTarget[target.Key] = append(layersByTarget[target.Key], target)
		}
	}
	b.target = l.selectTarget(b.targetNames, layersByTarget, rootPos)
	b.targetLayers = layersByTarget[b.target]
	// The empty mapping ensures that there is at least one layer.
	b.config = mergeLayers(append(b.getScopes(), &jsontree.Node{Kind: jsontree.Map}))

	l.collectJobs(b, layersByTarget)
	return b
}

// getScopes returns b.parts and b.targetLayers, in order of increasing precedence.
func (b *bundle) getScopes() []*jsontree.Node { return slices.Concat(b.parts, b.targetLayers) }

// collectJobs fills b.jobs and b.otherTargetByJob.
func (l *loader) collectJobs(b *bundle, layersByTarget map[string][]*jsontree.Node) {
	jobIndexByKey := map[string]int{}
	for scopeIndex, scope := range b.getScopes() {
		isTarget := scopeIndex >= len(b.parts)
		for _, job := range getJobResources(scope) {
			if job.Key == "" {
				l.reportErrorf(job.Pos, "the job's key is empty; give it one")
			}
			jobIndex, isDefined := jobIndexByKey[job.Key]
			if !isDefined {
				jobIndex = len(b.jobs)
				jobIndexByKey[job.Key] = jobIndex
				b.jobs = append(b.jobs, jobDefinition{resourceKey: job.Key})
			} else if !isTarget {
				l.reportErrorf(job.Pos, "the job %q is defined twice, first at %s; rename one, or override it under a target",
					job.Key, l.formatPosition(b.jobs[jobIndex].layers[0].Pos))
			}
			b.jobs[jobIndex].layers = append(b.jobs[jobIndex].layers, job)
		}
	}

	b.otherTargetByJob = map[string]string{}
	for _, targetName := range b.targetNames {
		for _, layer := range layersByTarget[targetName] {
			for _, job := range getJobResources(layer) {
				if _, isDefined := jobIndexByKey[job.Key]; !isDefined {
					b.otherTargetByJob[job.Key] = cmp.Or(b.otherTargetByJob[job.Key], targetName)
				}
			}
		}
	}
}

// selectTarget returns the name of the target to apply, or "" for none.
func (l *loader) selectTarget(names []string, layersByTarget map[string][]*jsontree.Node, rootPos jsontree.Pos) string {
	if requested := l.opts.Target; requested != "" {
		// A part that is loaded without the rest of its bundle may define no targets.
		if len(names) > 0 && layersByTarget[requested] == nil {
			l.reportErrorf(rootPos, "there is no target %q; %s", requested, suggestChoice(requested, names))
		}
		return requested
	}
	if len(names) == 1 {
		return names[0]
	}
	isBundleRoot := func(part *jsontree.Node) bool { return hasAnyKey(part, "bundle") }
	if len(names) == 0 && slices.ContainsFunc(l.bundleParts, isBundleRoot) {
		return "default" // the name of the implicit target in the Databricks CLI
	}
	var selected string
	for _, name := range names {
		target := mergeLayers(layersByTarget[name])
		defaultField := target.Get("default")
		if isDefault, _ := jobjson.ParseBool(defaultField.Scalar()); !isDefault {
			continue
		}
		if selected != "" {
			l.reportErrorf(defaultField.Pos, "the targets %q and %q are both the default; keep one, or specify a target", selected, name)
		}
		selected = name
	}
	return selected
}

// newNoJobsError returns the error for a load without jobs, with the likely cause.
func (b *bundle) newNoJobsError() error {
	if len(b.otherTargetByJob) > 0 {
		targetNames := slices.Compact(slices.Sorted(maps.Values(b.otherTargetByJob)))
		return fmt.Errorf("no job is defined outside a target; specify one of %s", formatQuotedList(targetNames))
	}
	if include := b.config.Get("include"); isSet(include) && len(include.Children) > 0 {
		var patterns []string
		for _, entry := range include.Children {
			patterns = append(patterns, entry.Text)
		}
		return fmt.Errorf("no job is defined here, and none in an included file (%s)", formatQuotedList(patterns))
	}
	return errors.New("no job is defined")
}
