package trigger_test

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

func parseJob(t testing.TB, jobJSON string) (job dag.Job) {
	require.NoError(t, json.Unmarshal([]byte(jobJSON), &job))
	return job
}

// A testPoller polls the one trigger of job on demand, and accepts every step. It
// rebuilds the trigger for each poll, so every poll is also a restart.
type testPoller struct {
	t        testing.TB
	job      dag.Job
	options  trigger.Options
	position trigger.Position
	jobState trigger.JobState
	lastStep trigger.Step
}

func newTestPoller(t testing.TB, jobJSON string, options trigger.Options) *testPoller {
	return &testPoller{t: t, job: parseJob(t, jobJSON), options: options, position: trigger.Position{}}
}

func (p *testPoller) buildTrigger() trigger.Named {
	triggers, err := trigger.ForJob(p.job, p.options)
	require.NoError(p.t, err)
	require.Len(p.t, triggers, 1)
	return triggers[0]
}

func (p *testPoller) pollOnce() (err error) {
	p.lastStep, err = p.buildTrigger().Poll(p.t.Context(), p.position, p.jobState)
	p.position.Apply(p.lastStep.Changes)
	return err
}

// requireFiring polls, and returns the cause of the firing that must result.
func (p *testPoller) requireFiring() dag.TriggerInfo {
	p.t.Helper()
	require.NoError(p.t, p.pollOnce())
	require.NotNil(p.t, p.lastStep.Firing)
	return p.lastStep.Firing.Info
}

// requireNoFiring polls, and fails the test if the trigger fires.
func (p *testPoller) requireNoFiring() {
	p.t.Helper()
	require.NoError(p.t, p.pollOnce())
	require.Nil(p.t, p.lastStep.Firing)
}

// drainFirings polls until no firing is due, and returns the times of the firings.
func (p *testPoller) drainFirings() (times []string) {
	for {
		require.NoError(p.t, p.pollOnce())
		if p.lastStep.Firing == nil {
			return times
		}
		times = append(times, p.lastStep.Firing.Info.Time.Format("15:04"))
	}
}

func openDirectory(_ context.Context, name string) (fs.FS, error) { return os.DirFS(name), nil }

// writeFiles creates or overwrites the named files under dir.
func writeFiles(t testing.TB, dir string, names ...string) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(time.Now().String()), 0o600))
	}
}
