package s3test_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
)

const (
	bucketName = "lake"
	accessKey  = "test-key"
	secretKey  = "test-secret"
)

// startS3Server starts SeaweedFS with one empty bucket, and returns a client for it. The server stops when the test ends.
func startS3Server(t *testing.T) *s3.Client {
	weedPath, err := exec.LookPath("weed")
	if err != nil {
		const message = "the weed program of SeaweedFS is not on PATH"
		require.Empty(t, os.Getenv("CI"), message)
		t.Skip(message)
	}
	dir := t.TempDir()
	config := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin", "Read", "List", "Write"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, accessKey, secretKey)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(config), 0o600))

	args := []string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.electionTimeout=100ms", "-master.heartbeatInterval=20ms",
		"-filer.localSocket=filer.sock", "-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0",
	}
	components := []string{"s3", "filer", "volume", "master"}
	ports := findFreePorts(t, 2*len(components))
	s3Port := ports[0]
	for i, component := range components {
		httpPort := ports[2*i]
		grpcPort := ports[2*i+1]
		args = append(args, fmt.Sprintf("-%s.port=%d", component, httpPort), fmt.Sprintf("-%s.port.grpc=%d", component, grpcPort))
		// The path of this socket is not configurable, and a killed server does not remove it.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", component, grpcPort)) })
	}
	startProcess(t, dir, weedPath, args)

	client := newClient(s3Port)
	createBucket := func() bool {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucketName)})
		return err == nil
	}
	require.Eventually(t, createBucket, 2*time.Minute, 50*time.Millisecond, "the server on port %d did not start", s3Port)
	return client
}

// startProcess runs program in dir until the test ends. If the test fails, it logs the end of the standard error.
func startProcess(t *testing.T, dir, program string, args []string) {
	const maxLoggedBytes = 4000
	logFile, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir}
	cmd.Stderr = logFile
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The cancellation of t.Context has killed the process.
		require.NoError(t, logFile.Close())
		if t.Failed() {
			output, _ := os.ReadFile(logFile.Name())
			t.Logf("end of the server's log:\n%s", output[max(0, len(output)-maxLoggedBytes):])
		}
	})
}

// newClient does not use the SDK's config package, so the client cannot discover another endpoint or other credentials.
func newClient(port int) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: new(fmt.Sprintf("http://127.0.0.1:%d", port)),
		UsePathStyle: true,
		Region:       "us-east-1",
		Retryer:      aws.NopRetryer{},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey}, nil
		}),
	})
}

// findFreePorts keeps every listener open until it returns, so that the ports are distinct.
func findFreePorts(t *testing.T, portCount int) []int {
	var ports []int
	for range portCount {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer func() { require.NoError(t, listener.Close()) }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}
