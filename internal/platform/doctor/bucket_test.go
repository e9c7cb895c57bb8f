package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/payonce/payonce/internal/auditlog/archive/archivetest"
	"github.com/payonce/payonce/internal/config/setup"
	"github.com/payonce/payonce/internal/x/testenv"
)

func TestEachFaultOfABucketHasItsFix(t *testing.T) {
	s3 := archivetest.StartS3(t)
	t.Setenv("PAYONCE_TEST_USER", archivetest.S3User)
	t.Setenv("PAYONCE_TEST_PASSWORD", archivetest.S3Password)
	for _, tc := range []struct{ old, replacement, fix string }{
		{s3.Endpoint, fmt.Sprint("http://127.0.0.1:", testenv.FreePort(t)), "start the server"},
		{"s3://" + s3.Bucket, "s3://missing", "the bucket in archive.url"},
		{"TEST_PASSWORD", "TEST_USER", "archive.secret_key"},
		{"TEST_USER", "TEST_PASSWORD", "archive.access_key"},
	} {
		f := fresh(t, setup.Options{})
		f.edit("payonce.yaml", `url: "file:data/archive"`, fmt.Sprintf(
			`url: "s3://%s", endpoint: %q, access_key: {env: PAYONCE_TEST_USER}, secret_key: {env: PAYONCE_TEST_PASSWORD}`, s3.Bucket, s3.Endpoint))
		f.wantNoProblem()
		f.edit("payonce.yaml", tc.old, tc.replacement)
		findings := Run(t.Context(), f.Options).Findings
		if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Check == "archive" && strings.Contains(f.Fix, tc.fix) }) {
			t.Errorf("no fix %q among %+v", tc.fix, findings)
		}
	}
}
