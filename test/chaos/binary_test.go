package chaos

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/payonce/payonce/internal/testenv"
)

const root = "../.."

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "payonce"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

var built = sync.OnceValues(func() ([]byte, error) {
	// Go's test cache notices a listing, and so does not answer for other sources.
	for _, dir := range []string{"authz", "cmd", "internal", "policy", "receipts"} {
		_ = filepath.WalkDir(filepath.Join(root, dir), func(string, fs.DirEntry, error) error { return nil })
	}
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", binDir, root+"/cmd/payonce").CombinedOutput()
})

// command returns a run of payonce in dir: of PAYONCE_BIN, or else of a new build.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	path := filepath.Join(binDir, "payonce")
	if os.Getenv("PAYONCE_BIN") != "" {
		path = testenv.Tool(t, "payonce")
	} else if out, err := built(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.Command(path, args...)
	cmd.Dir = dir
	return cmd
}

// run runs a command that must succeed, and returns its output.
func run(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	out, err := command(t, dir, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("payonce %v: %v\n%s", args, err, out)
	}
	return out
}

func writeFile(t *testing.T, dir, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
