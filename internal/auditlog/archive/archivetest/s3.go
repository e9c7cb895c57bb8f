package archivetest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/payonce/payonce/internal/auditlog/archive"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

// The key pair and the region of StartS3's server.
const (
	S3User     = "test-user"
	S3Password = "test-password"
	S3Region   = "eu-north-1"
)

// StartS3 runs MinIO on loopback, with one bucket, until the test ends. Its region
// is not the default, and the options do not name it.
func StartS3(tb testing.TB) archive.S3Options {
	address := fmt.Sprint("127.0.0.1:", testenv.FreePort(tb))
	opts := archive.S3Options{Endpoint: "http://" + address, Bucket: "receipts"}
	opts.Keys = func() (string, string, error) { return S3User, S3Password, nil }
	cmd := exec.Command(testenv.Tool(tb, "minio"), "server", "--quiet", "--address", address, tb.TempDir())
	cmd.Env = []string{
		"HOME=" + tb.TempDir(), "PATH=" + os.Getenv("PATH"), "MINIO_UPDATE=off", "MINIO_BROWSER=off",
		"MINIO_ROOT_USER=" + S3User, "MINIO_ROOT_PASSWORD=" + S3Password, "MINIO_SITE_REGION=" + S3Region,
	}
	testenv.Start(tb, cmd).WaitFor(address)
	testenv.Eventually(tb, "MinIO to be ready", func() bool { return ready(opts.Endpoint) })
	client := must.Get(minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(S3User, S3Password, ""), Region: S3Region}))
	must.Do(client.MakeBucket(tb.Context(), opts.Bucket, minio.MakeBucketOptions{}))
	return opts
}

// ready reports whether MinIO has read its settings. It serves buckets before
// that, and says that they are in the default region.
func ready(endpoint string) bool {
	response, err := http.Head(endpoint + "/minio/health/cluster")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
