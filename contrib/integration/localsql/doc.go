// Package localsql contains the tests of package local that need a database driver.
// They are here so that the root module does not depend on one.
package localsql
