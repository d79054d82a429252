package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag"
)

// maxDataBytes limits the values and the rows of one attempt, which are held in memory
// and stored with the run. It also limits the size of a SQL file.
const (
	maxDataMiB   = 8
	maxDataBytes = maxDataMiB << 20
)

const byteOrderMark = "\ufeff"

// These environment variables name files in session.tempDir.
const (
	attemptVariable  = "DAGRUN_ATTEMPT"
	valuesVariable   = "DAGRUN_VALUES"
	launcherVariable = "DAGRUN_LAUNCHER" // notebook.py or wheel.py
	upstreamVariable = "DAGRUN_UPSTREAM" // the values of upstream tasks, for notebook.py
)

// A session is the state that the processes of one attempt share.
type session struct {
	executor *Executor
	attempt  *dag.Attempt
	task     dag.Task
	resolver pathResolver
	tempDir  string   // absolute, private to the attempt, and removed when it ends
	env      []string // if a name is repeated, its last entry takes effect
	log      io.Writer
}

// attemptFile is the content of the file that attemptVariable names.
type attemptFile struct {
	dag.AttemptInfo
	Task dag.Task `json:"task"`
}

// runInSession calls runTask with a new session, and then sets on a the values that its processes wrote.
func (e *Executor) runInSession(ctx context.Context, a *dag.Attempt, runTask func(*session, context.Context) error) error {
	tempDir, err := os.MkdirTemp("", "dagrun-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(tempDir) }()

	s, err := e.newSession(a, tempDir)
	if err != nil {
		return err
	}
	if e.Log != nil {
		log, err := e.Log(a)
		if err != nil {
			return fmt.Errorf("opening the log: %w", err)
		}
		defer func() { _ = log.Close() }()
		s.log = log
	}

	// Values are read even if the task failed. Its error takes precedence, because the
	// failure may have left the values file incomplete.
	taskErr := runTask(s, ctx)
	valuesErr := s.readValues()
	if taskErr == nil && valuesErr != nil {
		return fmt.Errorf("reading %s: %w", valuesVariable, valuesErr)
	}
	return taskErr
}

// newSession builds the environment of a's processes, and writes the files that it names to tempDir.
func (e *Executor) newSession(a *dag.Attempt, tempDir string) (*session, error) {
	absoluteTempDir, err := filepath.Abs(tempDir)
	if err != nil {
		return nil, err
	}
	info := a.Info()
	s := &session{
		executor: e,
		attempt:  a,
		task:     a.Task(),
		resolver: e.newPathResolver(info.JobID, a.Key()),
		tempDir:  absoluteTempDir,
		env:      slices.Clone(e.Env),
		log:      io.Discard,
	}
	if e.Env == nil {
		s.env = os.Environ()
	}
	s.setEnv("DAGRUN_RUN_ID", info.RunID)
	s.setEnv("DAGRUN_TASK_KEY", a.Key())
	s.setEnv("DAGRUN_IDEMPOTENCY_KEY", a.IdempotencyKey())
	if err := s.exportJSONFile(attemptVariable, attemptFile{AttemptInfo: info, Task: s.task}); err != nil {
		return nil, err
	}
	if err := s.exportFile(valuesVariable, ".json", nil); err != nil {
		return nil, err
	}
	return s, nil
}

// exportFile writes data to a file in s.tempDir, and sets the environment variable to its path.
func (s *session) exportFile(variable, extension string, data []byte) error {
	path := filepath.Join(s.tempDir, strings.ToLower(variable)+extension)
	s.setEnv(variable, path)
	return os.WriteFile(path, data, 0o600)
}

// exportJSONFile is like exportFile, with the JSON encoding of value as the data.
func (s *session) exportJSONFile(variable string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.exportFile(variable, ".json", data)
}

// setEnv sets an environment variable of the session's processes.
func (s *session) setEnv(variable, value string) {
	s.env = append(s.env, variable+"="+value)
}

// getEnv returns an environment variable of the session's processes, or "" if it is not set.
func (s *session) getEnv(variable string) string {
	for _, entry := range slices.Backward(s.env) {
		if value, ok := strings.CutPrefix(entry, variable+"="); ok {
			return value
		}
	}
	return ""
}

// prependSearchPath prepends paths to a list variable such as PYTHONPATH.
func (s *session) prependSearchPath(variable string, paths []string) {
	if len(paths) == 0 {
		return
	}
	allPaths := slices.Concat(paths, filepath.SplitList(s.getEnv(variable)))
	s.setEnv(variable, strings.Join(allPaths, string(filepath.ListSeparator)))
}

// readValues sets a task value for each member of each JSON object in the values file.
func (s *session) readValues() error {
	data, err := readTextFile(s.getEnv(valuesVariable))
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var values map[string]json.RawMessage
		err := decoder.Decode(&values)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf(`the file must contain JSON objects, such as {"rows": 12}: %w`, err)
		}
		for key, value := range values {
			if err := s.attempt.SetValue(key, value); err != nil {
				return err
			}
		}
	}
}

// readTextFile reads a file of at most maxDataBytes, and removes a leading byte order mark.
func readTextFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxDataBytes+1))
	if len(data) > maxDataBytes {
		return nil, newPermanentError("the file is larger than the limit of %d MiB", maxDataMiB)
	}
	return bytes.TrimPrefix(data, []byte(byteOrderMark)), err
}
