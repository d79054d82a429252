package local

import (
	"context"
	"fmt"
	"path/filepath"
)

// runDBT runs the commands of a dbt_task in the project directory, and stops at the first failure.
func (s *session) runDBT(ctx context.Context) error {
	settings := s.task.DBT
	commands, err := parseDBTCommands(settings.Commands, s.attempt.Info().Commands)
	if err != nil {
		return err
	}
	projectDir, err := s.resolver.applySource(settings.Extra).resolvePath(settings.ProjectDirectory)
	if err != nil {
		return err
	}
	if settings.ProfilesDirectory != "" {
		profilesDir, err := s.resolver.withBaseDir(projectDir).resolvePath(settings.ProfilesDirectory)
		if err != nil {
			return err
		}
		s.setEnv("DBT_PROFILES_DIR", profilesDir)
	}
	// Without this check, dbt would search the parent directories for a project.
	if _, err := findLocalFile("project_directory", filepath.Join(projectDir, "dbt_project.yml")); err != nil {
		return err
	}
	for i, args := range commands {
		if err := s.runProcess(ctx, processSpec{program: s.executor.getDBTProgram(), args: args, dir: projectDir}); err != nil {
			return fmt.Errorf("command %d: %w", i+1, err)
		}
	}
	return nil
}

// parseDBTCommands returns the arguments of each of lines, without the leading "dbt". It
// prefers splitCommands, which the engine split before it substituted references, so that
// each substituted value stays within one argument.
func parseDBTCommands(lines []string, splitCommands [][]string) ([][]string, error) {
	if len(lines) == 0 {
		return nil, newPermanentError("the task has no commands")
	}
	commands := make([][]string, len(lines))
	for i, line := range lines {
		var args []string
		var err error
		if i < len(splitCommands) {
			args = splitCommands[i]
		} else {
			args, err = SplitCommand(line)
		}
		if err != nil {
			return nil, newPermanentError("commands[%d]: %w", i, err)
		}
		if args[0] != "dbt" {
			return nil, newPermanentError("commands[%d]: %q must start with dbt", i, line)
		}
		commands[i] = args[1:]
	}
	return commands, nil
}
