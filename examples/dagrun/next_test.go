package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNext_ListsTimes(t *testing.T) {
	assert.Equal(t, "2030-03-30T02:30:00+01:00\n2030-03-31T03:00:00+02:00\n2030-04-01T02:30:00+02:00\n",
		runDagrun(t, 0, "next", "0 30 2 * * ?", "--tz", "Europe/Paris", "--from", "2030-03-29T01:30:00Z", "-n", "3").stdout)
	assert.Len(t, strings.Fields(runDagrun(t, 0, "next", "* * * * * ?").stdout), 5)
	last := runDagrun(t, 0, "next", "0 0 0 1 1 ? 2031", "--from", "2030-01-01T00:00:00Z")
	assert.Equal(t, "2031-01-01T00:00:00Z\n", last.stdout)
	assert.Contains(t, last.stderr, "never fires after 2031")
	assert.Contains(t, runDagrun(t, 1, "next", "0 0 25 * * ?").stderr, "hour")
	assert.Equal(t, "2030-01-01T12:00:00+05:30\n",
		runDagrun(t, 0, "next", "0 0 12 * * ?", "--tz", "GMT+05:30", "--from", "2030-01-01T00:00:00Z", "-n", "1").stdout)
}
