package main

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestPlatform_ServesJobLifecycle(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	dataDir := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- runService(ctx, listener, dataDir, slog.New(slog.DiscardHandler)) }()
	defer func() {
		stop()
		assert.NoError(t, <-done)
	}()

	sendRequest := func(expectedStatus int, route, body string) string {
		t.Helper()
		method, path, _ := strings.Cut(route, " ")
		req, err := http.NewRequestWithContext(ctx, method, "http://"+listener.Addr().String()+path, strings.NewReader(body))
		require.NoError(t, err)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer func() { assert.NoError(t, resp.Body.Close()) }()
		responseBody, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.Equal(t, expectedStatus, resp.StatusCode, string(responseBody))
		return string(responseBody)
	}

	sendRequest(200, "PUT /jobs/etl", `{
		"schedule": {"quartz_cron_expression": "0 0 2 * * ?", "pause_status": "PAUSED"},
		"trigger": {"file_arrival": {"url": "/inbox/"}},
		"tasks": [{"task_key": "extract"}, {"task_key": "load", "depends_on": [{"task_key": "extract"}]}]}`)
	assert.Contains(t, sendRequest(200, "GET /jobs", ""), `"name":"etl"`)

	var run scheduler.RunInfo
	started := sendRequest(200, "POST /jobs/etl/runs", `{"job_parameters": {"fail": "load"}}`)
	require.NoError(t, json.Unmarshal([]byte(started), &run))
	assert.Contains(t, sendRequest(200, "GET /runs/"+run.ID+"/wait", ""), `"state":"FAILED"`)
	assert.Contains(t, sendRequest(200, "GET /jobs/etl/tasks/load/runs", ""), "failure injected by the parameter fail")
	sendRequest(200, "POST /runs/"+run.ID+"/repair", `{"rerun_all_failed_tasks": true, "job_parameters": {"fail": ""}}`)
	assert.Contains(t, sendRequest(200, "GET /runs/"+run.ID+"/wait", ""), `"state":"SUCCESS"`)
	assert.Contains(t, sendRequest(200, "GET /runs/"+run.ID, ""), `"record":{`)
	backfill := sendRequest(200, "POST /jobs/etl/backfill", `{"from": "2026-01-01T00:00:00Z", "to": "2026-01-03T00:00:00Z"}`)
	assert.Contains(t, backfill, "2026-01-02T02:00:00Z")

	// Keep creating files, since those in the first scan do not fire.
	require.NoError(t, os.Mkdir(filepath.Join(dataDir, "inbox"), 0o700))
	for i := 0; !strings.Contains(sendRequest(200, "GET /jobs/etl/runs", ""), "file_arrival"); i++ {
		require.Less(t, i, 400, "no file started a run")
		require.NoError(t, os.WriteFile(filepath.Join(dataDir, "inbox", strconv.Itoa(i)), nil, 0o600))
		time.Sleep(50 * time.Millisecond)
	}

	assert.Contains(t, sendRequest(400, "POST /jobs/etl/runs", `{"just": ["load"]}`), "just")
	assert.Contains(t, sendRequest(400, "POST /jobs/etl/runs", `{} {"only": ["load"]}`), "more than one")
	assert.Contains(t, sendRequest(400, "POST /jobs/etl/tasks/lod/disable", ""), `"load"`)
	assert.Contains(t, sendRequest(400, "PUT /jobs/bad", `{"schedule": {"quartz_cron_expression": "0 2 * * *"}}`), "0 0 2 * * ?")
	sendRequest(400, "POST /runs/"+run.ID+"/cancel", "")
	sendRequest(200, "DELETE /jobs/etl", "")
	sendRequest(404, "POST /jobs/etl/pause", "")
}
