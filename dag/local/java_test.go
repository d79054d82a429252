package local_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestJAR_RunsMainClass(t *testing.T) {
	requirePrograms(t, "java", "javac", "jar")
	t.Parallel()
	p := newProject(t, map[string]string{"Main.java": `package etl;
import java.nio.file.*;
public class Main {
	public static void main(String[] args) throws Exception {
		if (args.length == 0) throw new IllegalStateException("no arguments");
		System.out.print(String.join("|", args));
		Files.writeString(Path.of(System.getenv("DAGRUN_VALUES")), "{\"n\": " + args.length + "}");
	}
}`})
	for _, args := range [][]string{{"javac", "-d", "classes", "Main.java"}, {"jar", "cf", "etl-1.jar", "-C", "classes", "."}} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir = p.dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	p.Paths = map[string]string{"dbfs:/jars": p.dir}
	newJARTask := func(mainClass, jarPath string, args ...string) dag.Task {
		return dag.Task{JAR: &dag.JARTask{MainClass: mainClass, Parameters: args}, Extra: newLibrariesSetting(t, "jar", jarPath)}
	}

	task := newJARTask("etl.Main", "dbfs:/jars/etl-*.jar", "a 'b'; $c", "@Main.java", "-version")
	assert.JSONEq(t, `{"n": 3}`, p.requireValues(task))
	assert.Contains(t, p.log.String(), "a 'b'; $c|@Main.java|-version")

	taskWithJARURI := dag.Task{JAR: &dag.JARTask{MainClass: "etl.Main", Extra: dag.Extra{"jar_uri": []byte(`"etl-1.jar"`)}}}
	require.ErrorContains(t, p.runTask(taskWithJARURI).Err,
		`exit status 1: Exception in thread "main" java.lang.IllegalStateException: no arguments`)

	requirePermanentError(t, p.runTask(newJARTask("etl.Main", "dbfs:/other/etl.jar")).Err, "map its prefix")
	requirePermanentError(t, p.runTask(newJARTask("etl.Main", "absent.jar")).Err, "there is no file")
	requirePermanentError(t, p.runTask(newJARTask("-version", "etl-1.jar")).Err, "must name a class")
}
