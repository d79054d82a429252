//go:build unix

package sqlstore_test

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A postgresServer is a PostgreSQL server on loopback that belongs to one test.
type postgresServer struct {
	t           testing.TB
	binDir      string
	workDir     string
	port        int
	schemaCount int
	// credential is set if the test runs as root, which PostgreSQL does not allow.
	credential *syscall.Credential
}

func startPostgres(t testing.TB) *postgresServer {
	t.Helper()
	s := &postgresServer{t: t, binDir: findPostgresBinDir(t)}

	workDir, err := os.MkdirTemp("", "sqlstore") //nolint:usetesting // Other users cannot access the parent of a t.TempDir.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(workDir)) })
	s.workDir = workDir
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		require.NoError(t, os.Chown(workDir, uid, gid))
		s.credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.port = listener.Addr().(*net.TCPAddr).Port
	require.NoError(t, listener.Close())

	s.runCommand("initdb", "--pgdata=data", "--username=dagrun", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	s.startProcess()
	t.Cleanup(s.crashProcess)
	return s
}

// findPostgresBinDir returns the directory of pg_ctl. If there is none it skips the
// test, or fails it if CI is set.
func findPostgresBinDir(t testing.TB) string {
	t.Helper()
	if path, err := exec.LookPath("pg_ctl"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		require.NoError(t, err)
		return filepath.Dir(path)
	}
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl"); len(paths) > 0 {
		return filepath.Dir(paths[len(paths)-1])
	}
	require.Empty(t, os.Getenv("CI"), "PostgreSQL's pg_ctl is not installed")
	t.Skip("PostgreSQL's pg_ctl is not installed")
	return ""
}

// runCommand runs one of PostgreSQL's programs, and returns its output.
func (s *postgresServer) runCommand(program string, args ...string) []byte {
	s.t.Helper()
	cmd := exec.Command(filepath.Join(s.binDir, program), args...)
	cmd.Dir = s.workDir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.credential}
	output, err := cmd.CombinedOutput()
	if err != nil {
		serverLog, _ := os.ReadFile(filepath.Join(s.workDir, "log"))
		s.t.Fatalf("%s: %v\n%s\n%s", program, err, output, serverLog)
	}
	return output
}

// startProcess starts the server with the defaults that are least suitable for a
// Store, which must not depend on them.
func (s *postgresServer) startProcess() {
	s.t.Helper()
	s.runCommand("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log", "-o", fmt.Sprintf(
		"-h 127.0.0.1 -p %d -k '' -c synchronous_commit=off -c default_transaction_isolation=serializable", s.port))
}

// crashProcess stops the server without a checkpoint, so unflushed writes are lost.
func (s *postgresServer) crashProcess() {
	s.t.Helper()
	s.runCommand("pg_ctl", "stop", "--wait", "--pgdata=data", "--mode=immediate")
}

// createSchema creates an empty schema, named s1, s2 and so on, and returns its URL.
func (s *postgresServer) createSchema() dataSource {
	s.t.Helper()
	s.schemaCount++
	url := fmt.Sprintf("postgres://dagrun:unused@127.0.0.1:%d/postgres?sslmode=disable&search_path=s%d", s.port, s.schemaCount)
	db, err := sql.Open("pgx", url)
	require.NoError(s.t, err)
	_, err = db.Exec(fmt.Sprintf("SET synchronous_commit = on; CREATE SCHEMA s%d", s.schemaCount))
	require.NoError(s.t, err)
	require.NoError(s.t, db.Close())
	return dataSource(url)
}
