// Package integration is the root of a module that has no API and that no program should import. Its packages hold
// the tests and benchmarks whose dependencies must stay out of the other modules:
//
//   - bench compares dagrun with other libraries.
//   - browsertest tests the HTML view in headless Chromium.
//   - localsql tests the SQL executor with a database driver.
//   - s3test tests a file arrival trigger on an S3 server.
//
// The module builds only in a checkout of the repository, because its go.mod replaces the other dagrun modules with
// their directories.
package integration
