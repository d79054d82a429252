package render_test

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/render"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

func ExampleText() {
	graph, err := dag.Compile(dag.Job{Name: "etl", Tasks: []dag.Task{
		{Key: "ingest", MaxRetries: 2},
		{Key: "clean", DependsOn: dag.On("ingest")},
		{Key: "alert", DependsOn: dag.On("ingest"), RunIf: runif.AtLeastOneFailed},
	}})
	if err != nil {
		log.Fatal(err)
	}
	run, err := sim.Run(graph, sim.Options{Script: sim.Script{
		"ingest": {{Duration: 20 * time.Second, Err: errors.New("connection refused")}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	if err := render.Text(os.Stdout, run); err != nil {
		log.Fatal(err)
	}
	// Output:
	// etl: run 1 failed in 1m
	// 3 tasks: 1 failed, 1 succeeded, 1 upstream failed
	//
	// Root causes
	//   ✗ ingest failed after 3 attempts: connection refused
	//
	//   TASK    STATE            ATTEMPTS  TIME  DETAIL
	// ✗ ingest  failed           3         1m    connection refused
	// » clean   upstream failed                  it needs ingest to succeed; ingest failed after 3 attempts: connection refused
	// ✓ alert   succeeded        1
}

func ExamplePrintable() {
	fmt.Println(render.Printable("naïve \x1b[2J\nnext"))
	// Output: naïve \x1b[2J\nnext
}

func ExampleMermaid() {
	graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "enrich", Disabled: true},
		{Key: "score", DependsOn: dag.On("enrich")},
	}})
	if err != nil {
		log.Fatal(err)
	}
	if err := render.Mermaid(os.Stdout, graph.Plan()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// flowchart LR
	//   t0("enrich ⊗<br>disabled"):::disabled
	//   t1("score ⊘<br>upstream disabled"):::updisabled
	//   t0 -.-> t1
	//   classDef disabled fill:#e4e7ec,stroke:#3b4252,color:#1c2333
	//   classDef updisabled fill:#f3f4f7,stroke:#646e80,color:#1c2333,stroke-dasharray:5 3
}

func ExampleHTML() {
	graph, err := dag.Compile(dag.Job{Name: "etl", Tasks: []dag.Task{{Key: "ingest"}}})
	if err != nil {
		log.Fatal(err)
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if err := render.HTML(w, graph.Plan()); err != nil {
			log.Print(err)
		}
	})

	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(regexp.MustCompile("<title>.*").FindString(response.Body.String()))
	// Output: <title>etl: plan</title>
}
