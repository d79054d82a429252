package temporal

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
)

var longFlag = flag.Bool("long", false, "run the tests that take several minutes")

// Most tests use sharedServer. It suggests continue-as-new after far fewer events than
// the default, so that those tests also cover continue-as-new.
var (
	sharedServer      *testsuite.DevServer
	startSharedServer = sync.OnceValue(func() (err error) {
		sharedServer, err = startDevServer("limit.historyCount.suggestContinueAsNew=40")
		return err
	})
)

func TestMain(m *testing.M) {
	if address := os.Getenv(envServerAddress); address != "" {
		if err := runWorkerProcess(address); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return
	}
	m.Run()
	if sharedServer != nil {
		_ = sharedServer.Stop() // an error cannot affect the results
	}
}

func skipUnlessLong(t *testing.T) {
	if !*longFlag {
		t.Skip("this test is slow: pass -long to run it")
	}
}

// requireTemporalCLI skips the test if temporal is not on PATH, or fails it if CI is set.
func requireTemporalCLI(t testing.TB) {
	t.Helper()
	_, err := exec.LookPath("temporal")
	if err == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	t.Skip("temporal is not on PATH")
}

// newLogger returns a logger that discards its output, unless DAGRUN_TEMPORAL_LOG is set.
func newLogger() log.Logger {
	if os.Getenv("DAGRUN_TEMPORAL_LOG") != "" {
		return log.NewStructuredLogger(slog.Default())
	}
	return log.NewStructuredLogger(slog.New(slog.DiscardHandler))
}

// startDevServer starts a server. Each element of dynamicConfig has the form KEY=VALUE.
func startDevServer(dynamicConfig ...string) (*testsuite.DevServer, error) {
	path, err := exec.LookPath("temporal")
	if err != nil {
		return nil, err
	}
	opts := testsuite.DevServerOptions{
		ExistingPath:  path,
		ClientOptions: &client.Options{Logger: newLogger()},
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	}
	for _, setting := range dynamicConfig {
		opts.ExtraArgs = append(opts.ExtraArgs, "--dynamic-config-value", setting)
	}
	return testsuite.StartDevServer(context.Background(), opts)
}

// startDedicatedServer starts a server with the default configuration for one test.
func startDedicatedServer(t testing.TB) *testsuite.DevServer {
	t.Helper()
	requireTemporalCLI(t)
	server, err := startDevServer()
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() }) // an error cannot affect the result
	return server
}
