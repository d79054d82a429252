//go:build !unix

package sqlstore_test

import "testing"

type postgresServer struct{}

func startPostgres(t testing.TB) *postgresServer {
	t.Skip("the tests start PostgreSQL only on Unix")
	return nil
}

func (*postgresServer) createSchema() dataSource { return "" }
