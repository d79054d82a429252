package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQuickstart_ExecutesEnabledTasks(t *testing.T) {
	for disabledKey, expected := range map[string]string{
		"":        "ingest: /etl/ingest, aggregate: aggregate.py [emea], aggregate: aggregate.py [apac], publish: /etl/publish",
		"regions": "ingest: /etl/ingest",
	} {
		var out strings.Builder
		require.NoError(t, runJob(&out, "", disabledKey))
		var executed []string
		for _, match := range regexp.MustCompile(`executing (.*)`).FindAllStringSubmatch(out.String(), -1) {
			executed = append(executed, match[1])
		}
		require.Equal(t, expected, strings.Join(executed, ", "))
	}
	require.ErrorContains(t, runJob(new(strings.Builder), "job.yaml", "nope"), `no task "nope"`)
	_, err := loadGraph("../etl", "publish")
	require.NoError(t, err, "a bundle's directory")
}
