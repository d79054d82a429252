package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScript_AcceptsEncodingsAndPreservesValues(t *testing.T) {
	chdirToFiles(t, map[string]string{"job.yml": chainJob})
	const values = `{"n":1.10,"big":123456789012345678901234567890,"code":"007","day":"2030-01-31","7":[null,true,0.5,"a/b"]}`
	const inYAML = "{n: 1.10, big: 123456789012345678901234567890, code: 007, day: 2030-01-31, 7: [~, True, .5, a/b]}"
	for name, script := range map[string]string{
		"YAML":      "a:\n  - seconds: 2\n    values: " + inYAML,
		"Windows":   "\ufeffa:\r\n  - seconds: 2\r\n    values: " + inYAML + "\r\n",
		"merged":    "b: [&slow {seconds: 1}]\nc:\na: [{<<: *slow, values: " + inYAML + "}]",
		"documents": "---\nb: [{seconds: 2}]\n---\na: [{values: " + inYAML + "}]\n---\n",
		"JSON":      "\ufeff{\n\t\"a\": [{\"seconds\": 2, \"values\": " + strings.ReplaceAll(values, "/", `\/`) + "}]}",
	} {
		writeFile(t, "script", script)
		run := runDagrun(t, 0, "simulate", "job.yml", "--script", "script", "--json").parseRun()
		actual, err := json.Marshal(run.Tasks[0].Values)
		require.NoError(t, err)
		assert.JSONEq(t, values, string(actual), name)
		numbers := fmt.Sprintf("%s %s", run.Tasks[0].Values["n"], run.Tasks[0].Values["big"])
		assert.Equal(t, "1.10 123456789012345678901234567890", numbers, name)
		assert.InDelta(t, 2, run.Seconds, 0, name)
	}
}

func TestScript_RejectsInvalidInput(t *testing.T) {
	chdirToFiles(t, map[string]string{"job.yml": chainJob})
	aliasBomb := "k0: &k0 [1, 1]\n"
	for i := 1; i < 40; i++ {
		aliasBomb += fmt.Sprintf("k%d: &k%[1]d [*k%d, *k%[2]d]\n", i, i-1)
	}
	for script, expected := range map[string]string{
		"a: fail":                              `"a": a script maps each task to a list`,
		"[a]":                                  "a script maps each task to a list",
		"a: [{reslut: fail}]":                  "reslut",
		"a: [{result: fial}]":                  `the result is "fial", must be succeed`,
		"a: []\na: []":                         "twice",
		`{"a": [{"result": "fail"}], "a": []}`: "twice",
		"a: []\n---\na: []":                    "twice",
		"a: &x [*x]":                           "contains itself",
		"a: [":                                 "line 1",
		aliasBomb:                              "excessive aliasing",
		strings.Repeat(" ", maxScriptSize+1):   "limit of 8 MiB",
	} {
		writeFile(t, "script", script)
		assert.Contains(t, runDagrun(t, 1, "simulate", "job.yml", "--script", "script").stderr, expected)
	}
	assert.Contains(t, runDagrun(t, 1, "simulate", "job.yml", "--script", "absent").stderr, "absent: ")
}
