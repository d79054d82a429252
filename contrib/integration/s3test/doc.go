// Package s3test tests a file arrival trigger on an S3 bucket, through the fs.FS of gocloud.dev. It contains only an
// example and tests.
//
// The tests start SeaweedFS on the loopback interface as the S3 server. If its weed program is not on PATH they are
// skipped, unless the environment variable CI is set.
package s3test
