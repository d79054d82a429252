package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A savedRunFixture describes a file that the released command wrote. See testdata/README.md.
type savedRunFixture struct {
	fileName    string
	isSimulated bool
	runID       string
	// viewPatterns match the text view of the run.
	viewPatterns []string
	// repairedStates are the states after a repair in which load succeeds.
	repairedStates string
}

var savedRunFixtures = []savedRunFixture{
	{
		fileName:       "v1-simulated.json",
		isSimulated:    true,
		runID:          "1",
		viewPatterns:   []string{`extract +succeeded +1`, `load +failed +2 .*scripted failure`, `publish +upstream failed`},
		repairedStates: "extract=SUCCESS*1 load=SUCCESS*3 check=SUCCESS*0 publish=SUCCESS*1",
	},
	{
		fileName:       "v1-failed.json",
		runID:          "2332230521964586",
		viewPatterns:   []string{`extract +succeeded +1`, `load +failed +2 .*connection refused`, `publish +upstream failed`},
		repairedStates: "extract=SUCCESS*1 load=SUCCESS*3 check=SUCCESS*0 publish=SUCCESS*1",
	},
	{
		fileName:       "v1-interrupted.json",
		runID:          "4697284382049194",
		viewPatterns:   []string{`extract +succeeded +1`, `load +canceled +1`, `publish +upstream canceled`},
		repairedStates: "extract=SUCCESS*1 load=SUCCESS*2 check=SUCCESS*0 publish=SUCCESS*1",
	},
}

// forEachSavedRun runs test for each fixture, in a temporary copy of testdata.
func forEachSavedRun(t *testing.T, test func(t *testing.T, fixture savedRunFixture)) {
	for _, fixture := range savedRunFixtures {
		t.Run(fixture.fileName, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
			t.Chdir(dir)
			test(t, fixture)
		})
	}
}

func TestRunFile_OpensVersion1(t *testing.T) {
	forEachSavedRun(t, func(t *testing.T, fixture savedRunFixture) {
		view := runDagrun(t, 0, "view", "bundle", "--run", fixture.fileName, "--format", "text")
		assert.Empty(t, view.stderr)
		for _, pattern := range fixture.viewPatterns {
			assert.Regexp(t, pattern, view.stdout)
		}
		preview := runDagrun(t, 0, "repair", "bundle", "--run", fixture.fileName, "--all-failed", "--dry-run")
		assert.Regexp(t, `extract +succeeded +kept`, preview.stdout)
	})
}

// The command resumes a failed or interrupted run with repair --all-failed. The task
// publish runs only if the saved job, target, variable and task value are restored.
func TestRunFile_ResumesAndRepairsVersion1(t *testing.T) {
	forEachSavedRun(t, func(t *testing.T, fixture savedRunFixture) {
		if !fixture.isSimulated {
			requireProgram(t, "python3")
		}
		repairLine := "repair bundle --json --run " + fixture.fileName
		resumed := runDagrunLine(t, 0, repairLine+" --all-failed --param load_mode=succeed")
		assert.Equal(t, fixture.repairedStates, resumed.formatStates())

		// The second repair reads the file that the first one wrote.
		var report runReport
		require.NoError(t, json.Unmarshal([]byte(runDagrunLine(t, 0, repairLine+" --tasks publish").stdout), &report))
		assert.Equal(t, fixture.runID, report.RunID)
		assert.Equal(t, fixture.isSimulated, report.Simulated)
		assert.Equal(t, 2, report.Repairs)
		assert.Equal(t, 2, report.Tasks[3].Attempts)

		var stored struct {
			Source json.RawMessage `json:"source"`
		}
		require.NoError(t, json.Unmarshal([]byte(readFile(t, fixture.fileName)), &stored))
		assert.JSONEq(t, `{"job": "orders", "target": "prod", "vars": {"region": "emea"}}`, string(stored.Source))
	})
}
