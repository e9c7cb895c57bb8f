package doctor

import (
	"context"
	"errors"
	"net/url"

	"github.com/minio/minio-go/v7"

	"github.com/payonce/payonce/internal/auditlog/archive"
	"github.com/payonce/payonce/internal/config/stores"
)

// bucketFix reads the archive once more, to say how to mend an error of the S3
// server. It is empty for other errors, which name their own cure.
func (e *exam) bucketFix(ctx context.Context) string {
	files, err := stores.OpenExistingArchive(e.config.Archive)
	if err != nil || files == nil {
		return ""
	}
	_, err = archive.New(files).Size(ctx)
	var refusal minio.ErrorResponse
	switch unreached := new(url.Error); {
	case errors.As(err, &unreached):
		return "correct archive.endpoint or archive.tls, or start the server and let control reach it"
	case !errors.As(err, &refusal):
		return ""
	}
	switch refusal.Code {
	case minio.NoSuchBucket:
		return "correct the bucket in archive.url, or create it if this set-up has never paid"
	case minio.InvalidAccessKeyID, minio.SignatureDoesNotMatch:
		return "correct archive.access_key and archive.secret_key, or the AWS variables that stand in for them"
	case minio.AccessDenied:
		return "give payonce credentials that may list the bucket, and read and write under archive.url"
	}
	return "check archive.endpoint and archive.region, and the server's log"
}
