package dag

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"
)

// runIDBits is the size of a generated run ID, which a JSON reader that parses it
// as a float64 does not round.
const runIDBits = 53

func generateRunID() string { return strconv.FormatInt(1+rand.Int64N(1<<runIDBits-1), 10) }

// hashAttempt identifies an attempt. Saved runs depend on its input: an attempt that
// a later version resumes must get the idempotency key that it had.
func hashAttempt(runID, taskKey string, iteration, number int) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%d:%s %d:%s %d %d", len(runID), runID, len(taskKey), taskKey, iteration, number))
}

func deriveIdempotencyKey(runID, taskKey string, iteration, number int) string {
	hash := hashAttempt(runID, taskKey, iteration, number)
	return hex.EncodeToString(hash[:16])
}

// deriveRunID returns the run ID of an attempt, as {{task.run_id}} gives it.
func deriveRunID(runID, taskKey string, iteration, number int) string {
	hash := hashAttempt(runID, taskKey, iteration, number)
	return strconv.FormatUint(binary.BigEndian.Uint64(hash[:])>>(64-runIDBits), 10)
}

func deriveChildRunID(rootRunID string, childNumber int32) string {
	return deriveRunID(rootRunID, "", 0, int(childNumber))
}
