package jobfile_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/dagrun/dagrun/dag/jobfile"
)

// baselineJob is the struct into which a program would decode the output of
// generateJobYAML with only a YAML or JSON library.
type baselineJob struct {
	Name  string `json:"name" yaml:"name"`
	Tasks []struct {
		Key       string `json:"task_key" yaml:"task_key"`
		DependsOn []struct {
			Key string `json:"task_key" yaml:"task_key"`
		} `json:"depends_on" yaml:"depends_on"`
		RunIf      string `json:"run_if" yaml:"run_if"`
		MaxRetries int    `json:"max_retries" yaml:"max_retries"`
		Timeout    int    `json:"timeout_seconds" yaml:"timeout_seconds"`
		Cluster    string `json:"job_cluster_key" yaml:"job_cluster_key"`
		Notebook   struct {
			Path       string            `json:"notebook_path" yaml:"notebook_path"`
			Source     string            `json:"source" yaml:"source"`
			Parameters map[string]string `json:"base_parameters" yaml:"base_parameters"`
		} `json:"notebook_task" yaml:"notebook_task"`
	} `json:"tasks" yaml:"tasks"`
}

func generateJobYAML(taskCount int) string {
	var b strings.Builder
	b.WriteString("name: large\ntasks:\n")
	for i := range taskCount {
		fmt.Fprintf(&b, `  - task_key: task_%d
    run_if: NONE_FAILED
    max_retries: 2
    timeout_seconds: 600
    job_cluster_key: main
    notebook_task:
      notebook_path: /etl/step_%[1]d
      source: WORKSPACE
      base_parameters:
        day: "{{job.start_time.iso_date}}"
        table: sales_%[1]d
`, i)
		if i > 1 {
			fmt.Fprintf(&b, "    depends_on:\n      - task_key: task_%d\n      - task_key: task_%d\n", i-1, i/2-1)
		}
	}
	return b.String()
}

func BenchmarkParse(b *testing.B) {
	for _, taskCount := range []int{10, 1000, 30_000} {
		text := generateJobYAML(taskCount)
		asJSON, err := parseJob(b, text).JSON()
		require.NoError(b, err)
		for _, format := range []struct {
			name      string
			data      []byte
			unmarshal func([]byte, any) error
		}{
			{name: "yaml", data: []byte(text), unmarshal: yaml.Unmarshal},
			{name: "json", data: asJSON, unmarshal: json.Unmarshal},
		} {
			name := fmt.Sprintf("format=%s/tasks=%d/by=", format.name, taskCount)
			b.Run(name+"library", func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, format.unmarshal(format.data, new(baselineJob)))
				}
			})
			b.Run(name+"jobfile", func(b *testing.B) {
				for b.Loop() {
					_, err := jobfile.Parse("job."+format.name, format.data, jobfile.Options{})
					require.NoError(b, err)
				}
			})
		}
	}
}

func BenchmarkLoadBundle(b *testing.B) {
	for _, jobCount := range []int{10, 100, 1000} {
		root := "include: [jobs/*.yml]\nvariables: {catalog: {default: main}}\ntargets:\n  prod:\n    resources:\n      jobs:\n"
		job := strings.NewReplacer("\n", "\n      ", "sales_", "${var.catalog}.sales_").Replace("\n" + generateJobYAML(10))
		var files []string
		for i := range jobCount {
			root += fmt.Sprintf("        j%d: {tasks: [{task_key: task_1, max_retries: 5}]}\n", i)
			files = append(files, fmt.Sprintf("jobs/%d.yml", i), fmt.Sprintf("resources:\n  jobs:\n    j%d:%s", i, job))
		}
		fsys := newMapFS(append(files, "databricks.yml", root)...)
		b.Run(fmt.Sprint("jobs=", jobCount), func(b *testing.B) {
			for b.Loop() {
				_, err := jobfile.Load(fsys, ".", jobfile.Options{})
				require.NoError(b, err)
			}
		})
	}
}
