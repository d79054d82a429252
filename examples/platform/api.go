package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

const maxBodySize = 8 << 20

// newAPIHandler returns a handler with a route for each method of the scheduler.
func newAPIHandler(s *scheduler.Scheduler) http.Handler {
	mux := http.NewServeMux()
	addJobRoutes(mux, s)
	addRunRoutes(mux, s)
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxBodySize))
}

func addJobRoutes(mux *http.ServeMux, s *scheduler.Scheduler) {
	mux.Handle("GET /jobs", handleJSON(func(r *http.Request) (page[scheduler.Job], error) {
		return newPage(s.ListJobs(r.Context(), getPage(r)))
	}))
	mux.Handle("GET /jobs/{job}", handleJSON(func(r *http.Request) (scheduler.Job, error) {
		return s.GetJob(r.Context(), getJobID(r))
	}))
	mux.Handle("PUT /jobs/{job}", handleBody(func(r *http.Request, job dag.Job) (struct{}, error) {
		job.ID = getJobID(r)
		job.Name = cmp.Or(job.Name, r.PathValue("job"))
		return struct{}{}, s.PutJob(r.Context(), job)
	}))
	mux.Handle("DELETE /jobs/{job}", handleAction(func(r *http.Request) error {
		return s.DeleteJob(r.Context(), getJobID(r))
	}))
	mux.Handle("POST /jobs/{job}/pause", handleAction(func(r *http.Request) error {
		return s.Pause(r.Context(), getJobID(r))
	}))
	mux.Handle("POST /jobs/{job}/resume", handleAction(func(r *http.Request) error {
		return s.Resume(r.Context(), getJobID(r))
	}))
	mux.Handle("POST /jobs/{job}/tasks/{task}/disable", handleAction(func(r *http.Request) error {
		return s.DisableTask(r.Context(), getJobID(r), r.PathValue("task"))
	}))
	mux.Handle("POST /jobs/{job}/tasks/{task}/enable", handleAction(func(r *http.Request) error {
		return s.EnableTask(r.Context(), getJobID(r), r.PathValue("task"))
	}))
}

func addRunRoutes(mux *http.ServeMux, s *scheduler.Scheduler) {
	mux.Handle("POST /jobs/{job}/runs", handleBody(func(r *http.Request, req scheduler.RunRequest) (scheduler.RunInfo, error) {
		return s.RunNow(r.Context(), getJobID(r), req)
	}))
	mux.Handle("POST /jobs/{job}/backfill", handleBody(func(r *http.Request, req timeRange) ([]scheduler.RunInfo, error) {
		return s.Backfill(r.Context(), getJobID(r), scheduler.BackfillRequest{From: req.From, To: req.To})
	}))
	mux.Handle("GET /jobs/{job}/runs", handleJSON(func(r *http.Request) (page[scheduler.RunInfo], error) {
		return newPage(s.ListRuns(r.Context(), getJobID(r), getPage(r)))
	}))
	mux.Handle("GET /jobs/{job}/tasks/{task}/runs", handleJSON(func(r *http.Request) (page[taskRun], error) {
		tasks, nextToken, err := s.ListTaskRuns(r.Context(), getJobID(r), r.PathValue("task"), getPage(r))
		var rows []taskRun
		for _, t := range tasks {
			rows = append(rows, taskRun{RunID: t.Run.ID, State: t.Task.State(), Explanation: t.Task.Explain().Text})
		}
		return newPage(rows, nextToken, err)
	}))
	mux.Handle("GET /runs/{run}", handleJSON(func(r *http.Request) (*scheduler.Run, error) {
		return s.GetRun(r.Context(), r.PathValue("run"))
	}))
	mux.Handle("GET /runs/{run}/wait", handleJSON(func(r *http.Request) (scheduler.RunInfo, error) {
		run, err := s.Wait(r.Context(), r.PathValue("run"))
		if run == nil {
			return scheduler.RunInfo{}, err
		}
		return run.RunInfo, nil // a failed run is not an HTTP error
	}))
	mux.Handle("POST /runs/{run}/repair", handleBody(func(r *http.Request, req repair.Request) (scheduler.RunInfo, error) {
		return s.Repair(r.Context(), r.PathValue("run"), req)
	}))
	mux.Handle("POST /runs/{run}/cancel", handleAction(func(r *http.Request) error {
		return s.CancelRun(r.Context(), r.PathValue("run"))
	}))
	mux.Handle("POST /runs/{run}/tasks/{task}/cancel", handleAction(func(r *http.Request) error {
		return s.CancelTask(r.Context(), r.PathValue("run"), r.PathValue("task"))
	}))
}

type timeRange struct{ From, To time.Time }

type taskRun struct {
	RunID       string    `json:"run_id"`
	State       dag.State `json:"state"`
	Explanation string    `json:"why"`
}

type page[T any] struct {
	Items     []T    `json:"items"`
	NextToken string `json:"next_page,omitempty"`
}

func newPage[T any](items []T, nextToken string, err error) (page[T], error) {
	return page[T]{Items: append([]T{}, items...), NextToken: nextToken}, err // Items is never null in JSON
}

func getPage(r *http.Request) scheduler.Page { return scheduler.Page{Token: r.URL.Query().Get("page")} }

func getJobID(r *http.Request) dag.JobID { return dag.JobID(r.PathValue("job")) }

// handleAction is handleJSON for a call that has no result.
func handleAction(call func(*http.Request) error) http.Handler {
	return handleJSON(func(r *http.Request) (struct{}, error) { return struct{}{}, call(r) })
}

// handleBody is handleJSON for a call that takes the request's JSON body.
// An empty body is the zero value.
func handleBody[In, Out any](call func(*http.Request, In) (Out, error)) http.Handler {
	return handleJSON(func(r *http.Request) (out Out, _ error) {
		var in In
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields() // a misspelled "only" must not run the whole job
		if err := decoder.Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			return out, fmt.Errorf("%w: %w", scheduler.ErrInvalid, err)
		}
		if decoder.More() {
			return out, fmt.Errorf("%w: the body contains more than one JSON value", scheduler.ErrInvalid)
		}
		return call(r, in)
	})
}

// handleJSON responds with the result of call as JSON, or with the status for its error.
func handleJSON[T any](call func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := call(r)
		switch {
		case errors.Is(err, scheduler.ErrNotFound):
			http.Error(w, err.Error(), http.StatusNotFound)
		case errors.Is(err, scheduler.ErrInvalid):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result) // fails only if the client has disconnected
		}
	})
}
