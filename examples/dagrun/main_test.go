package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUsageError_ExplainsCorrectUsage(t *testing.T) {
	chdirToFiles(t, map[string]string{
		"job.yml":  chainJob,
		"s.yml":    "",
		"typo.yml": "nope: []",
		"two.yml":  "resources: {jobs: {x: {tasks: [{task_key: a}]}, y: {tasks: [{task_key: a}]}}}",
	})
	runDagrun(t, 1, "simulate", "job.yml", "--fail", "b", "--save", "run")
	for line, expected := range map[string]string{
		"simulat job.yml":                                        "is not a subcommand",
		"validate":                                               "requires the argument FILE",
		"validate job.yml two.yml":                               "takes one FILE",
		"validate job.yml --jsno":                                "-jsno",
		"validate job.yml --var x":                               "name=value",
		"validate job.yml --target ''":                           "--target has an empty value",
		"plan two.yml":                                           `--job: there are several jobs; choose one of "x", "y"`,
		"plan job.yml --job chian":                               `did you mean "chain"`,
		"plan job.yml --disable nope":                            `unknown task "nope"`,
		"plan job.yml --disable a --enable b,a":                  "both --disable and --enable",
		"simulate job.yml --only":                                "needs an argument",
		"simulate job.yml --only ''":                             "--only has an empty value",
		"simulate job.yml --only +nope":                          "unknown task",
		"simulate job.yml --fail nope":                           `dagrun: --fail: unknown task "nope"`,
		"simulate job.yml --script typo.yml":                     `dagrun: typo.yml: unknown task "nope"`,
		"simulate job.yml --save ./job.yml":                      "would overwrite job.yml",
		"simulate job.yml --script s.yml --save s.yml":           "would overwrite s.yml",
		"simulate job.yml --save .":                              "is not a regular file",
		"run job.yml --script s.yml":                             "dagrun simulate",
		"run job.yml --limit -1":                                 "use 0",
		"run job.yml --exec nope=true":                           `--exec: unknown task "nope"`,
		"run job.yml --exec pipline_task=true":                   `no task has the key or the type "pipline_task"`,
		"run job.yml --exec a=":                                  "the command is empty",
		`run job.yml --sql "x '"`:                                "lacks a closing",
		"repair job.yml --all-failed":                            "requires --run",
		"repair job.yml --run run":                               "either --all-failed or --tasks",
		"repair job.yml --run run --all-failed --tasks a":        "not both",
		"repair job.yml --run run --tasks a,a":                   "twice",
		"repair job.yml --run run --tasks nope":                  "unknown task",
		"repair job.yml --run run --all-failed --sql sqlite3":    "is a simulated run",
		"repair job.yml --run run --all-failed --dry-run --json": "--format",
		"repair job.yml --run run --all-failed --format svg":     "is for --dry-run",
		"lint job.yml --waive nope":                              `dagrun: cannot waive: unknown rule "nope"`,
		"lint job.yml --waive never-runs=":                       "as rule=task",
		"lint job.yml --needs a --waive never-runs":              "is for findings",
		"lint job.yml --budget -1":                               "the budget -1 is negative",
		"lint job.yml --needs a --budget -1":                     "the budget -1 is negative",
		"lint job.yml --waive never-runs=nope":                   "unknown task",
		"lint job.yml --needs a --if-fails b":                    "at a time",
		"lint job.yml --can a":                                   "task=kind",
		"lint job.yml --can a=flies":                             "flies",
		"view job.yml --format png":                              "html, svg, mermaid, dot or text",
		"view job.yml --run run --disable a":                     "remove one",
		"next 0 0 9 * * ?":                                       "quote an argument that has spaces",
		"next '0 0 9 * * ?' --tz Mars/Olympus":                   "IANA",
		"next '0 0 9 * * ?' --from tomorrow":                     "2030-01-31T09:00:00Z",
		"next '0 0 9 * * ?' -n 0":                                "at least 1",
	} {
		result := runDagrunLine(t, 2, line)
		assert.Contains(t, result.stderr, expected, line)
		assert.Contains(t, result.stderr, "usage: dagrun ", line)
		assert.Empty(t, result.stdout, line)
	}
	assert.Equal(t, chainJob, readFile(t, "job.yml"))
}

func TestHelp_ListsDocumentedFlags(t *testing.T) {
	overview := runDagrun(t, 0, "--help").stdout
	assert.Equal(t, overview, runDagrun(t, 2).stderr)
	manual := readFile(t, "../../docs/command.md")
	for _, sub := range subcommands {
		assert.Contains(t, overview, sub.summary)
		help := runDagrun(t, 0, "help", sub.name).stdout
		assert.Equal(t, help, runDagrun(t, 0, sub.name, "x", "-h").stdout)
		for line := range strings.Lines(help) {
			if strings.HasPrefix(line, "  -") {
				assert.Contains(t, manual, strings.Fields(line)[0], "a flag of %s is not in the manual", sub.name)
			}
		}
	}
}

func Example() {
	c := console{stdout: os.Stdout, stderr: os.Stderr}
	c.runCommandLine(context.Background(), []string{"validate", "../etl"})
	// Output: sales (target dev) is valid: 6 tasks, 7 edges
}
