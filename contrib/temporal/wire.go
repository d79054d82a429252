package temporal

import "fmt"

// The names and IDs in this file are stored in the histories of open runs, and the
// limits determine which commands those histories contain. After any change,
// testdata/histories must still replay.

const (
	runWorkflowName      = "dagrun.Run"
	batchWorkflowName    = "dagrun.Batch"
	recordWorkflowName   = "dagrun.Record"
	attemptActivityName  = "dagrun.Attempt"
	readActivityName     = "dagrun.Read"
	reportSignalName     = "dagrun.report"
	stopSignalName       = "dagrun.stop"
	cancelTaskUpdateName = "dagrun.cancelTask"
	claimUpdateName      = "dagrun.claim"
	readQueryName        = "dagrun.read"
)

// The types of Temporal application errors.
const (
	errorTypeRunFailed   = "RunFailed"
	errorTypeRejected    = "Refused"
	errorTypeTooLarge    = "TooLarge"
	errorTypeStale       = "Stale"
	errorTypeUnknownTask = "UnknownTask"
	errorTypeNotReady    = "NotReady"
)

// These limits keep a run within Temporal's defaults: 2 MiB per payload, 4 MB for the
// commands of a workflow task, 50 MB and 51,200 events per history, and 2,000 each
// of pending activities, child workflows, signals and updates. Base64 in JSON makes
// binary data one third larger.
const (
	maxPayloadBytes       = 1400 << 10
	maxResultBytes        = 1 << 20 // a batch's history contains each result twice
	maxCheckpointBytes    = 32 << 10
	maxContinueAsNewBytes = 16 << 20 // the compressed runSpec of the next execution

	maxRunnerLimit        = 2000
	maxBatchAttemptCount  = 16
	maxBatchBytes         = 512 << 10
	maxOpenBatchCount     = 1500
	maxStartingBatchBytes = 1 << 20  // the total of the batches whose start is unconfirmed
	maxClaimResponseBytes = 96 << 10 // one workflow task may respond to ten updates

	maxInlineAttemptSpecBytes = 64 << 10
	maxInlineSharedSpecBytes  = 4 << 10

	// An execution continues as new when it exceeds one of these.
	maxClaimUpdateCount   = 1500
	maxHistoryEventCount  = 10_000
	maxHistoryGrowthBytes = 8 << 20
)

// The size of an activityInput is estimated without compressing it.
const (
	// inputOverheadBytes is the estimate for an input without its specs and checkpoint.
	inputOverheadBytes = 1 << 10
	// A sharedSpec that is not sent inline counts as its size divided by
	// queriedSpecCostDivisor, because encoding it takes time in the workflow task.
	queriedSpecCostDivisor = 64
)

// formatRunWorkflowID returns the workflow ID of a run if repairIndex is 0, and
// otherwise of that repair.
func formatRunWorkflowID(runID string, repairIndex int) string {
	if repairIndex == 0 {
		return "dagrun/" + runID
	}
	return fmt.Sprintf("dagrun-repair-%d/%s", repairIndex, runID)
}

func formatBatchWorkflowID(runWorkflowID string, batchNumber int) string {
	return fmt.Sprintf("dagrun-batch-%d/%s", batchNumber, runWorkflowID)
}

func formatRecordWorkflowID(runWorkflowID string) string { return "dagrun-record/" + runWorkflowID }
