//go:build unix

package sqlstore_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// loadClientCount is the number of goroutines that call RunNow in a replica under load.
	loadClientCount = 4
	waitTimeout     = 2 * time.Minute
)

// A testCluster is a set of replica processes on one database, with their event log.
type testCluster struct {
	t           *testing.T
	source      dataSource
	random      *rand.Rand
	replicas    map[int]*exec.Cmd // by process ID
	faultCounts map[string]int    // by description

	// watchedDir is the directory of the file arrival trigger. Its files are named 1
	// to fileCount.
	watchedDir string
	fileCount  int

	eventLog    *os.File // the standard output of all replicas
	errorLog    *os.File // the standard error of all replicas
	eventReader *bufio.Reader
	partialLine string // read from eventReader, but not yet terminated by a newline
	events      []replicaEvent

	// leaderToken is the highest fencing token in events, and leaderPID is its holder.
	leaderToken int
	leaderPID   int
}

// A replicaEvent is one line of the event log.
type replicaEvent struct {
	kind      eventKind
	pid       int
	runID     string
	taskIndex int
	// isFromLeader is false if the replica did not hold the highest token at this
	// point of the log.
	isFromLeader bool
}

func newTestCluster(t *testing.T, source dataSource) *testCluster {
	logDir := t.TempDir()
	openLog := func(name string, flags int) *os.File {
		file, err := os.OpenFile(filepath.Join(logDir, name), flags|os.O_CREATE, 0o600)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, file.Close()) })
		return file
	}
	c := &testCluster{
		t:           t,
		source:      source,
		random:      rand.New(rand.NewPCG(7, 200)),
		replicas:    map[int]*exec.Cmd{},
		faultCounts: map[string]int{},
		watchedDir:  t.TempDir(),
		eventLog:    openLog("events", os.O_WRONLY|os.O_APPEND),
		errorLog:    openLog("errors", os.O_WRONLY|os.O_APPEND),
		eventReader: bufio.NewReader(openLog("events", os.O_RDONLY)),
	}
	t.Cleanup(func() {
		for _, replica := range c.replicas {
			_ = replica.Process.Kill() // it may have exited already
			_ = replica.Wait()
		}
		if t.Failed() {
			c.logDiagnostics()
		}
	})
	return c
}

func (c *testCluster) logDiagnostics() {
	c.t.Logf("the leader is process %d, and the last events are %v", c.leaderPID, c.events[max(0, len(c.events)-60):])
	errorOutput, _ := os.ReadFile(c.errorLog.Name())
	c.t.Logf("the end of the error log is:\n%s", errorOutput[max(0, len(errorOutput)-4000):])
}

// sleepUpTo sleeps for a random duration that is less than limit.
func (c *testCluster) sleepUpTo(limit time.Duration) {
	time.Sleep(time.Duration(c.random.Int64N(int64(limit))))
}

// sleepAndAddFile randomizes the time of the next fault, and adds a file shortly before it.
func (c *testCluster) sleepAndAddFile() {
	c.sleepUpTo(100 * time.Millisecond)
	c.addFile()
	c.sleepUpTo(50 * time.Millisecond)
}

func (c *testCluster) addFile() {
	c.fileCount++
	require.NoError(c.t, os.WriteFile(filepath.Join(c.watchedDir, strconv.Itoa(c.fileCount)), nil, 0o600))
}

func (c *testCluster) startReplica(clientCount int) (pid int) {
	executable, err := os.Executable()
	require.NoError(c.t, err)
	replica := exec.Command(executable)
	replica.Env = append(os.Environ(),
		envDataSource+"="+string(c.source),
		envWatchedDir+"="+c.watchedDir,
		fmt.Sprint(envClientCount, "=", clientCount),
		"GORACE=halt_on_error=1",
	)
	replica.Stdout = c.eventLog
	replica.Stderr = c.errorLog
	_, err = replica.StdinPipe() // the replica exits when this pipe is closed
	require.NoError(c.t, err)
	require.NoError(c.t, replica.Start())
	c.replicas[replica.Process.Pid] = replica
	return replica.Process.Pid
}

// killReplica sends SIGKILL to a replica, and reads its remaining events.
func (c *testCluster) killReplica(pid int) {
	replica := c.replicas[pid]
	delete(c.replicas, pid)
	require.NoError(c.t, replica.Process.Kill())
	require.EqualError(c.t, replica.Wait(), "signal: killed", "the replica exited before it was killed")
	c.readAllEvents()
}

// injectKill kills a replica, and counts the fault under description.
func (c *testCluster) injectKill(description string, pid int) {
	c.faultCounts[description]++
	c.killReplica(pid)
}

// injectPause suspends a replica with SIGSTOP until another has started and saved a
// task, and counts the fault under description.
func (c *testCluster) injectPause(description string, pid int) {
	c.faultCounts[description]++
	require.NoError(c.t, c.replicas[pid].Process.Signal(syscall.SIGSTOP))
	c.waitForSavedTaskExcluding(pid)
	c.sleepAndAddFile()
	require.NoError(c.t, c.replicas[pid].Process.Signal(syscall.SIGCONT))
}

// waitForSavedTask waits until the leader has started and saved one more task.
func (c *testCluster) waitForSavedTask() {
	const noPID = 0
	c.waitForSavedTaskExcluding(noPID)
}

// waitForSavedTaskExcluding is waitForSavedTask for a leader other than excludedPID.
func (c *testCluster) waitForSavedTaskExcluding(excludedPID int) {
	type attemptKey struct {
		pid       int
		runID     string
		taskIndex int
	}
	c.readAllEvents()
	hasStarted := map[attemptKey]bool{}
	c.waitForEvent("a task to be started and saved", func(event replicaEvent) bool {
		key := attemptKey{pid: event.pid, runID: event.runID, taskIndex: event.taskIndex}
		if event.kind == eventTaskStarted {
			hasStarted[key] = true
		}
		return event.kind == eventTaskSaved && hasStarted[key] && event.pid != excludedPID && event.isFromLeader
	})
}

// waitForEvent reads events until isMatch returns true for one.
func (c *testCluster) waitForEvent(description string, isMatch func(replicaEvent) bool) {
	c.waitUntil(description, func() bool {
		for c.readEvent() {
			if isMatch(c.events[len(c.events)-1]) {
				return true
			}
		}
		return false
	})
}

// waitUntil polls isDone, and fails the test after waitTimeout.
func (c *testCluster) waitUntil(description string, isDone func() bool) {
	start := time.Now()
	for !isDone() {
		require.Less(c.t, time.Since(start), waitTimeout, "timed out waiting for %s", description)
		time.Sleep(2 * time.Millisecond)
	}
}

// readAllEvents reads the event log up to its current end.
func (c *testCluster) readAllEvents() {
	for c.readEvent() {
		continue
	}
}

// readEvent appends the next event to c.events. It returns false if the log has no
// further complete line.
func (c *testCluster) readEvent() bool {
	chunk, err := c.eventReader.ReadString('\n')
	c.partialLine += chunk
	if err != nil {
		return false
	}
	// SIGKILL can truncate a write at a page boundary, so each event also starts with ">".
	line := c.partialLine[strings.LastIndexByte(c.partialLine, '>')+1:]
	c.partialLine = ""
	fields := strings.Split(strings.TrimSpace(line), ",")
	require.Len(c.t, fields, 4)
	event := replicaEvent{kind: eventKind(fields[0]), runID: fields[2]}
	event.pid, _ = strconv.Atoi(fields[1])
	number, _ := strconv.Atoi(fields[3])
	switch {
	case event.kind != eventElected:
		event.taskIndex = number
	case number > c.leaderToken:
		c.leaderToken = number
		c.leaderPID = event.pid
	default:
		// A slow replica can log its election after the next term has started.
		c.t.Logf("process %d logged token %d after token %d", event.pid, number, c.leaderToken)
		event.kind = eventElectedStale
	}
	event.isFromLeader = event.pid == c.leaderPID
	c.events = append(c.events, event)
	return true
}
