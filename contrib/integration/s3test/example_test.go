package s3test_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/dagrun/dagrun/trigger"
)

// openS3 returns an Opener for URLs such as s3://bucket/landing/.
func openS3(client *s3.Client) trigger.Opener {
	return func(ctx context.Context, url string) (fs.FS, error) {
		path, ok := strings.CutPrefix(url, "s3://")
		if !ok {
			return nil, fmt.Errorf("%q does not start with s3://", url)
		}
		name, prefix, _ := strings.Cut(strings.TrimSuffix(path, "/")+"/", "/")
		// OpenBucket sends no request. Each poll needs its own Bucket, because a
		// Bucket holds the poll's context. The shared client holds the connections.
		bucket, err := s3blob.OpenBucket(ctx, client, name, nil)
		if err != nil {
			return nil, err
		}
		bucket = blob.PrefixedBucket(bucket, prefix)
		bucket.SetIOFSCallback(func() (context.Context, *blob.ReaderOptions) { return ctx, nil })
		return bucket, nil
	}
}

// Set scheduler.Config.Triggers to these options so that jobs can watch S3 buckets.
func Example() {
	options := trigger.Options{Files: openS3(s3.New(s3.Options{Region: "eu-west-1"}))}

	_, err := options.Files(context.Background(), "/etc")
	fmt.Println(err)
	// Output: "/etc" does not start with s3://
}
