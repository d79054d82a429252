//go:build unix

package local

import (
	"os/exec"
	"syscall"
)

// runProcessGroup runs cmd as the leader of a new process group. It kills the group before
// it returns, so that a retry never overlaps the previous attempt.
func runProcessGroup(cmd *exec.Cmd) error {
	// A new Unix session has no controlling terminal, so a program that prompts for a
	// password fails. In a background process group it would be stopped indefinitely.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return signalProcessGroup(cmd, syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { _ = signalProcessGroup(cmd, syscall.SIGKILL) }() // fails if the group is already empty
	return cmd.Wait()
}

// signalProcessGroup sends signal to every process in the group that cmd leads.
func signalProcessGroup(cmd *exec.Cmd, signal syscall.Signal) error {
	return syscall.Kill(-cmd.Process.Pid, signal)
}
