package trigger_test

import (
	"context"
	"io/fs"
	"maps"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

// A positionFixture is a trigger's name and position as the released version (commit
// b3bf7e6) wrote them, and the result of that version's next poll. They are version 1
// of a stored format: do not change them.
type positionFixture struct {
	name     string
	jobJSON  string
	position trigger.Position

	pollTime         string
	expectedFiring   dag.TriggerInfo // without its Time
	expectedTime     string
	expectedPosition trigger.Position
	// isPollEarliest indicates that position forbids a firing before pollTime.
	isPollEarliest bool
}

var version1Fixtures = []positionFixture{
	{
		name:     "schedule 0 0 * * * ? Europe/Berlin",
		jobJSON:  `{"schedule": {"quartz_cron_expression": "0 0 * * * ?", "timezone_id": "Europe/Berlin"}}`,
		position: trigger.Position{"last": "2000-01-01T01:00:00Z"},

		pollTime:         "2000-01-01T04:00:00Z",
		expectedFiring:   dag.TriggerInfo{Type: dag.TriggerPeriodic},
		expectedTime:     "2000-01-01T02:00:00Z",
		expectedPosition: trigger.Position{"last": "2000-01-01T02:00:00Z"},
	},
	{
		name:     "periodic 1h0m0s",
		jobJSON:  `{"trigger": {"periodic": {"interval": 1, "unit": "HOURS"}}}`,
		position: trigger.Position{"last": "2000-01-01T01:10:00.5Z"},

		pollTime:         "2000-01-01T04:00:00Z",
		expectedFiring:   dag.TriggerInfo{Type: dag.TriggerPeriodic},
		expectedTime:     "2000-01-01T02:10:00.5Z",
		expectedPosition: trigger.Position{"last": "2000-01-01T02:10:00.5Z"},
	},
	{
		name: "file_arrival landing",
		jobJSON: `{"trigger": {"file_arrival": {
			"url": "landing", "min_time_between_triggers_seconds": 7200, "wait_after_last_change_seconds": 60}}}`,
		position: trigger.Position{
			"/changed": "2000-01-01T01:00:00Z", "/fired": "2000-01-01T00:02:00Z", "/looked": "yes",
			"day/fired.csv": "old", "old.csv": "old", "pending.csv": "new",
		},

		pollTime:       "2000-01-01T02:02:00Z",
		isPollEarliest: true,
		expectedFiring: dag.TriggerInfo{Type: dag.TriggerFileArrival, Location: "landing", Files: []string{"pending.csv"}},
		expectedTime:   "2000-01-01T02:02:00Z",
		expectedPosition: trigger.Position{
			"/changed": "2000-01-01T01:00:00Z", "/fired": "2000-01-01T02:02:00Z", "/looked": "yes",
			"day/fired.csv": "old", "old.csv": "old", "pending.csv": "old",
		},
	},
	{
		name:    "table_update",
		jobJSON: `{"trigger": {"table_update": {"table_names": ["a", "b", "c"], "min_time_between_triggers_seconds": 7200}}}`,
		position: trigger.Position{
			"/changed": "2000-01-01T02:01:00Z", "/fired": "2000-01-01T00:02:00Z",
			"seen:a": "=1", "seen:b": "=1", "seen:c": "=0", "told:a": "=1", "told:b": "=0", "told:c": "none",
		},

		pollTime:       "2000-01-01T02:02:00Z",
		isPollEarliest: true,
		expectedFiring: dag.TriggerInfo{
			Type:   dag.TriggerTable,
			Tables: []dag.TableVersion{{Name: "b", Version: "1"}, {Name: "c", Version: "0"}},
		},
		expectedTime: "2000-01-01T02:02:00Z",
		expectedPosition: trigger.Position{
			"/changed": "2000-01-01T02:01:00Z", "/fired": "2000-01-01T02:02:00Z",
			"seen:a": "=1", "seen:b": "=1", "seen:c": "=0", "told:a": "=1", "told:b": "=1", "told:c": "=0",
		},
	},
	{
		name:     "continuous",
		jobJSON:  `{"continuous": {"pause_seconds": 100}}`,
		position: trigger.Position{"ended": "2000-01-01T02:00:00Z", "failures": "2"},

		pollTime:         "2000-01-01T02:06:40Z",
		isPollEarliest:   true,
		expectedFiring:   dag.TriggerInfo{Type: dag.TriggerContinuous},
		expectedTime:     "2000-01-01T02:06:40Z",
		expectedPosition: trigger.Position{"ended": "2000-01-01T02:00:00Z", "failures": "2"},
	},
}

// openFixtureDirectory opens the files and tables that version1Fixtures watch.
func openFixtureDirectory(_ context.Context, name string) (fs.FS, error) {
	return fs.Sub(fstest.MapFS{
		"landing/old.csv":       {},
		"landing/day/fired.csv": {},
		"landing/pending.csv":   {},

		"a/_delta_log/00000000000000000001.json": {},
		"b/_delta_log/00000000000000000001.json": {},
		"c/_delta_log/00000000000000000000.json": {},
	}, name)
}

func TestPosition_ResumesFromVersion1(t *testing.T) {
	options := trigger.Options{
		Files:  openFixtureDirectory,
		Tables: trigger.DeltaTables{Open: openFixtureDirectory},
		Missed: trigger.MissedAll,
	}
	for _, fixture := range version1Fixtures {
		t.Run(fixture.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				poller := newTestPoller(t, fixture.jobJSON, options)
				poller.position = maps.Clone(fixture.position)
				assert.Equal(t, fixture.name, poller.buildTrigger().Name)

				pollTime := parseTime(t, fixture.pollTime)
				if fixture.isPollEarliest {
					time.Sleep(time.Until(pollTime) - time.Second)
					poller.requireNoFiring()
				}
				time.Sleep(time.Until(pollTime))
				expected := fixture.expectedFiring
				expected.Time = parseTime(t, fixture.expectedTime)
				assert.Equal(t, expected, poller.requireFiring())
				assert.Equal(t, fixture.expectedPosition, poller.position)
			})
		})
	}
}

func parseTime(t *testing.T, rfc3339 string) time.Time {
	parsed, err := time.Parse(time.RFC3339Nano, rfc3339)
	require.NoError(t, err)
	return parsed
}

func TestPosition_NewerFormatIsRejectedUnchanged(t *testing.T) {
	poller := newTestPoller(t, hourlyCron, trigger.Options{})
	poller.position["/format_version"] = "2"
	require.ErrorContains(t, poller.pollOnce(), "upgrade")
	assert.Zero(t, poller.lastStep)
}
