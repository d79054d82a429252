package sqlstore

import (
	"fmt"
	"strings"
)

// listMigrations returns the SQL scripts that create the schema. The schema
// version is the number of scripts that have been applied. Never change a released
// script: append another, and add a fixture of the new version to testdata.
func listMigrations() []string {
	return []string{`
		CREATE TABLE dagrun_lease (
			holder  {text} NOT NULL,
			expires BIGINT NOT NULL,
			token   BIGINT NOT NULL,
			batch   BIGINT NOT NULL
		);
		INSERT INTO dagrun_lease VALUES ('', 0, 0, 0);

		CREATE TABLE dagrun_jobs (
			id      {text} NOT NULL PRIMARY KEY,
			version BIGINT NOT NULL,
			data    {bytes} NOT NULL
		);

		CREATE TABLE dagrun_runs (
			seq     {serial},
			id      {text} NOT NULL UNIQUE,
			job     {text} NOT NULL,
			version BIGINT NOT NULL,
			ended   BIGINT,
			data    {bytes}
		);
		CREATE INDEX dagrun_runs_by_job ON dagrun_runs (job, seq);
		CREATE INDEX dagrun_runs_open ON dagrun_runs (seq) WHERE ended IS NULL;
		CREATE INDEX dagrun_runs_open_by_job ON dagrun_runs (job, seq) WHERE ended IS NULL;
		CREATE INDEX dagrun_runs_by_end ON dagrun_runs (ended) WHERE ended IS NOT NULL;

		CREATE TABLE dagrun_entries (
			seq  {rowid},
			run  {text} NOT NULL,
			data {bytes} NOT NULL
		);
		CREATE INDEX dagrun_entries_by_run ON dagrun_entries (run);

		CREATE TABLE dagrun_recent (
			seq  {rowid},
			data {bytes} NOT NULL
		);

		CREATE TABLE dagrun_positions (
			trigger_id {text} NOT NULL,
			part       {text} NOT NULL,
			data       {bytes} NOT NULL,
			PRIMARY KEY (trigger_id, part)
		);

		CREATE TABLE dagrun_requests (
			id   {serial},
			data {bytes}
		)`,
	}
}

// migrateSchema applies the migrations that the database does not have yet.
func (tx transaction) migrateSchema(migrations []string) error {
	if err := tx.execScript(tx.dialect.lockSchemaSQL); err != nil {
		return err
	}
	storedVersion, err := tx.ensureSchemaVersion()
	if err != nil {
		return err
	}
	if storedVersion > len(migrations) {
		return fmt.Errorf("the schema version is %d, but this program supports at most %d: upgrade dagrun",
			storedVersion, len(migrations))
	}
	columnTypes := strings.NewReplacer(
		"{serial}", tx.dialect.serialType,
		"{rowid}", tx.dialect.rowIDType,
		"{text}", tx.dialect.textType,
		"{bytes}", tx.dialect.bytesType,
	)
	for i, migration := range migrations[storedVersion:] {
		version := storedVersion + i + 1
		script := fmt.Sprintf("%s; INSERT INTO dagrun_schema VALUES (%d)", columnTypes.Replace(migration), version)
		if err := tx.execScript(script); err != nil {
			return fmt.Errorf("migrate to schema version %d: %w", version, err)
		}
	}
	return nil
}

// ensureSchemaVersion returns the schema version, and creates dagrun_schema if it
// is missing. It checks for the table first, so that a role without the CREATE
// privilege can use a schema that is up to date.
func (tx transaction) ensureSchemaVersion() (version int, err error) {
	var tableCount int
	if err := tx.conn.QueryRowContext(tx.ctx, tx.dialect.countSchemaTablesSQL).Scan(&tableCount); err != nil {
		return 0, err
	}
	if tableCount == 0 {
		return 0, tx.execScript("CREATE TABLE dagrun_schema (version BIGINT NOT NULL PRIMARY KEY)")
	}
	err = tx.conn.QueryRowContext(tx.ctx, "SELECT coalesce(max(version), 0) FROM dagrun_schema").Scan(&version)
	return version, err
}
