//go:build !unix

package local

import (
	"os/exec"
	"strconv"
)

// runProcessGroup runs cmd, and kills it and its descendants if its context is canceled.
// There is no graceful shutdown, because Windows has no equivalent of SIGTERM for a console program.
func runProcessGroup(cmd *exec.Cmd) error {
	cmd.Cancel = func() error {
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
	return cmd.Run()
}
