package local_test

import (
	"io"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

// BenchmarkProcess compares an attempt with running the same program through os/exec.
func BenchmarkProcess(b *testing.B) {
	for name, argv := range map[string][]string{"silent": {"true"}, "64MiB": {"head", "-c", "67108864", "/dev/zero"}} {
		requirePrograms(b, argv[0])
		b.Run(name+"/attempt", func(b *testing.B) {
			command := new(local.Executor).Command(argv[0], argv[1:]...)
			for b.Loop() {
				require.NoError(b, dag.Call(b.Context(), command, dag.AttemptSpec{}).Err)
			}
		})
		b.Run(name+"/exec", func(b *testing.B) {
			for b.Loop() {
				cmd := exec.Command(argv[0], argv[1:]...)
				cmd.Stdout = io.Discard
				require.NoError(b, cmd.Run())
			}
		})
	}
}
