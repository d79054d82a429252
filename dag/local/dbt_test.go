package local_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// The commands in this test need no adapter, and therefore no database.
func TestDBT_RunsCommandsUntilOneFails(t *testing.T) {
	requirePrograms(t, "dbt")
	t.Parallel()
	p := newProject(t, map[string]string{
		"shop/dbt_project.yml":       "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}",
		"shop/packages.yml":          `packages: [{local: "../{{ var('directory') }}"}]`,
		"shop/profiles/profiles.yml": "shop: {target: dev, outputs: {dev: {type: from_our_profile}}}",
		"with space/dbt_project.yml": "{name: helpers}",
	})
	p.Env = append(os.Environ(), "DO_NOT_TRACK=1")
	newDBTTask := func(commands ...string) dag.Task {
		return dag.Task{DBT: &dag.DBTTask{Commands: commands, ProjectDirectory: "shop", ProfilesDirectory: "profiles"}}
	}
	const varsFlag = ` --vars '{"directory": "with space"}'`

	require.NoError(t, p.runTask(newDBTTask("dbt deps"+varsFlag)).Err)
	assert.FileExists(t, p.getPath("shop/dbt_packages/helpers/dbt_project.yml"))

	const markerFile = "shop/target/marker" // dbt clean would remove it
	p.writeFile(markerFile, "")
	err := p.runTask(newDBTTask("dbt parse"+varsFlag, "dbt clean"+varsFlag)).Err
	require.ErrorContains(t, err, "exit status 2")
	require.ErrorContains(t, err, "from_our_profile")
	assert.FileExists(t, p.getPath(markerFile), "no command runs after a failure")

	taskWithReference := newDBTTask("dbt {{job.parameters.command}}")
	taskWithReference.Key = "dbt"
	graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{taskWithReference}})
	require.NoError(t, err)
	runner := dag.Runner{Executor: &p.Executor}
	_, err = runner.Run(t.Context(), graph, dag.RunOptions{Parameters: map[string]string{"command": "clean" + varsFlag}})
	require.ErrorContains(t, err, "exit status 2", "a substituted value is one argument")
	assert.FileExists(t, p.getPath(markerFile))

	requirePermanentError(t, p.runTask(newDBTTask("dbt clean", "rm -r .")).Err, "must start with dbt")
	requirePermanentError(t, p.runTask(newDBTTask("dbt 'run")).Err, "closing '")
	requirePermanentError(t, p.runTask(newDBTTask()).Err, "no commands")
	requirePermanentError(t, p.runTask(dag.Task{DBT: &dag.DBTTask{Commands: []string{"dbt run"}}}).Err, "dbt_project.yml")
}
