// Package jobfile reads and writes Databricks job files and bundles.
//
// A file is YAML or JSON. It contains a job's settings, a list of tasks, a
// jobs/get or jobs/list response, a jobs/reset request, or all or part of a bundle
// with includes, targets and variables. [Open], [Load] and [Parse] read its jobs
// from a path, a file system and a byte slice. [Job.Compile] compiles one of them.
// All four report every error that they find as [Errors], each with its file, line
// and column.
//
// Load and Parse read only the file system and the environment passed to them.
package jobfile

// Loading has these stages:
//
//  1. Parse each file into a jsontree.Node for each document (parse.go, yaml.go).
//  2. Classify each document as jobs or as a part of a bundle, and read the files
//     that it includes (formats.go, include.go).
//  3. Select the target, and collect each job's overrides (bundle.go).
//  4. Merge the overrides and expand the substitutions (override.go, substitute.go).
//  5. Decode each job into a dag.Job (job.go). The job keeps its tree, to find the
//     positions of compile errors (locate.go) and to save it with minimal changes
//     (save.go).
