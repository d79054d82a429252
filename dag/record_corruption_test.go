package dag_test

import (
	"bytes"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
)

// requireBadRecord requires that Restore rejects entries with an error that contains expectedMessage.
func requireBadRecord(t *testing.T, expectedMessage string, entries ...[]byte) {
	t.Helper()
	_, err := dag.Restore(entries...)
	require.ErrorIs(t, err, dag.ErrBadRecord)
	require.ErrorContains(t, err, expectedMessage)
}

func TestRestore_RejectsCorruptRecord(t *testing.T) {
	record := buildSampleRecord(t)
	for offset := 0; offset < len(record); offset += 7 {
		requireBadRecord(t, "truncated", record[:offset])
		corrupt := slices.Clone(record)
		corrupt[offset] ^= 1
		requireBadRecord(t, "", corrupt)
	}
	requireBadRecord(t, "changed after it was saved", bytes.Replace(record, []byte(`"FAILED"`), []byte(`"SUCCESS"`), 1))
	requireBadRecord(t, "upgrade", bytes.Replace(record, []byte(`"format_version":1`), []byte(`"format_version":2`), 1))
	requireBadRecord(t, "not a run record", []byte(`{"tasks":[]}`))
	requireBadRecord(t, "empty")
}

func TestRestore_ChecksJournalSequence(t *testing.T) {
	journal := buildSampleJournal(t)
	requireBadRecord(t, "the previous entry is missing", journal[1])
	requireBadRecord(t, "entry 2: the previous entry is missing", journal[0], journal[2])
	otherRun, _ := simulateRun(t, compileTasks(t, newTask("a")), sim.Options{})
	requireBadRecord(t, `run_id is "1", expected "r"`, journal[0], []byte(encodeJSON(t, otherRun)))

	_, err := dag.Restore(journal[0], journal[1], journal[1], journal[2])
	require.NoError(t, err, "a duplicate entry, as a retried save leaves, must be accepted")
}

// requireUsableOrRejected gives record a valid checksum, and reports whether Restore accepts it.
// An accepted record must be readable, resumable and repairable without a panic or an infinite loop.
func requireUsableOrRejected(t *testing.T, record []byte) (isAccepted bool) {
	run, err := dag.Restore(dag.UpdateChecksum(record))
	if err != nil {
		require.ErrorIs(t, err, dag.ErrBadRecord)
		return false
	}
	dumpRun(run)
	run.History()
	_ = run.Err()

	resumed, err := sim.Run(run.Graph(), sim.Options{Resume: run, Jobs: resolveNoJobs})
	if err != nil {
		require.NotErrorIs(t, err, sim.ErrNonTerminating)
		return true
	}
	graph := resumed.Graph()
	selection := selectRepair(t, graph, resumed, repair.Request{Tasks: []string{graph.Key(0)}, Dependents: true})
	repaired, err := sim.Run(graph, sim.Options{Selection: selection, Jobs: resolveNoJobs})
	if err == nil {
		dumpRun(repaired)
	}
	return true
}

// This test replaces or inserts one or two entire JSON members, a mutation that a fuzzer rarely finds.
func TestRestore_ValidatesRecordWithValidChecksum(t *testing.T) {
	record := buildSampleRecord(t)
	scalarMember := regexp.MustCompile(`"[a-z_]+":("[^"\\]*"|\d+|true)`)
	spans := scalarMember.FindAllIndex(record, -1)
	replacements := append(scalarMember.FindAll(record, -1),
		[]byte(`"stopping":"CANCELED"`),
		[]byte(`"stopped":"TIMEDOUT"`),
		[]byte(`"interrupted":true`),
		[]byte(`"state":"QUEUED"`),
		[]byte(`"state":"BLOCKED"`),
		[]byte(`"attempts":2147483647`),
		[]byte(`"repair_id":-1`),
		[]byte(`"halted":true`),
	)
	acceptedCount := 0
	forEachSeed(t, 3000, func(fixture *randomJobFixture) {
		mutated := record
		firstIndex := fixture.IntN(len(spans))
		secondIndex := min(firstIndex+fixture.IntN(6), len(spans)-1)
		// Mutate the later span first, so that the offsets of the earlier one stay valid.
		for _, spanIndex := range slices.Compact([]int{secondIndex, firstIndex}) {
			start := spans[spanIndex][0]
			end := spans[spanIndex][1]
			// The distribution favors the last replacements, which are not in the record.
			member := replacements[len(replacements)-1-fixture.IntN(1+fixture.IntN(len(replacements)))]
			if fixture.drawBool(50) {
				member = slices.Concat(mutated[start:end], []byte(","), member)
			}
			mutated = slices.Concat(mutated[:start], member, mutated[end:])
		}
		if requireUsableOrRejected(t, mutated) {
			acceptedCount++
		}
	})
	assert.Greater(t, acceptedCount, 300)
}

func FuzzRecord(f *testing.F) {
	f.Add(buildSampleRecord(f))
	journal := buildSampleJournal(f)
	for _, entry := range journal {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		requireUsableOrRejected(t, data)
		if run, err := dag.Restore(journal[0], dag.UpdateChecksum(data)); err == nil {
			requireUsableOrRejected(t, []byte(encodeJSON(t, run)))
		}
	})
}

// The next child run would get the number of the root run, and never be executed.
func TestRestore_RejectsNegativeChildCount(t *testing.T) {
	record := regexp.MustCompile(`"child_count":\d+`).ReplaceAll(buildSampleRecord(t), []byte(`"child_count":-1`))
	requireBadRecord(t, "child_count is -1, must not be negative", dag.UpdateChecksum(record))
}
