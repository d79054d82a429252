package local

import (
	"context"
	"strings"
)

// runJAR runs the main class of a spark_jar_task. It prepends the task's JARs to CLASSPATH.
func (s *session) runJAR(ctx context.Context) error {
	settings := s.task.JAR
	if !isClassName(settings.MainClass) {
		return newPermanentError("main_class_name is %q, and must name a class", settings.MainClass)
	}
	jars, missingPaths := s.resolver.findLibraries(s.task, "jar")
	if uri := getExtraString(settings.Extra, "jar_uri"); uri != "" {
		jar, err := s.resolver.findFile("jar_uri", uri)
		if err != nil {
			return err
		}
		jars = append(jars, jar)
	}
	if len(missingPaths) > 0 {
		_, err := s.resolver.findFile("libraries", missingPaths[0]) // the error explains why the file is missing
		return err
	}
	s.prependSearchPath("CLASSPATH", jars)
	return s.runProcess(ctx, processSpec{
		program: s.executor.getJavaProgram(),
		args:    append([]string{settings.MainClass}, settings.Parameters...),
		dir:     s.resolver.baseDir,
	})
}

// isClassName reports whether java parses arg as a class name, and not as an option or an argument file.
func isClassName(arg string) bool {
	return arg != "" && !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "@")
}
