package main

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// user is numeric, so that a kubelet can tell that it is not root.
const user = 65532

// A file whose path ends in a slash is a folder.
type file struct {
	path    string
	mode    int64
	owner   int
	content []byte
}

func files(binary []byte) []file {
	return []file{
		{path: "etc/", mode: 0o755},
		{path: "etc/passwd", mode: 0o644, content: []byte("payonce:x:65532:65532::/var/lib/payonce:/sbin/nologin\n")},
		{path: "etc/group", mode: 0o644, content: []byte("payonce:x:65532:\n")},
		{path: "tmp/", mode: 0o1777},
		{path: "usr/", mode: 0o755},
		{path: "usr/local/", mode: 0o755},
		{path: "usr/local/bin/", mode: 0o755},
		{path: "usr/local/bin/payonce", mode: 0o755, content: binary},
		{path: "var/", mode: 0o755},
		{path: "var/lib/", mode: 0o755},
		// A new Docker volume takes its owner from the folder that it covers.
		{path: "var/lib/payonce/", mode: 0o700, owner: user},
	}
}

// newImage holds no time, so the same binary gives the same digest.
func newImage(a artifact, r release) (v1.Image, error) {
	binary, err := os.ReadFile(a.Path)
	if err != nil {
		return nil, err
	}
	layer, err := newLayer(files(binary))
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: a.OS, Architecture: a.Arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/usr/local/bin/payonce"}, Cmd: []string{"serve"},
			Env: []string{"PATH=/usr/local/bin"}, User: "65532:65532", WorkingDir: "/var/lib/payonce",
			Labels: map[string]string{
				"org.opencontainers.image.title":    "payonce",
				"org.opencontainers.image.version":  r.Version,
				"org.opencontainers.image.revision": r.Commit,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON), layer)
}

func newLayer(files []file) (v1.Layer, error) {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, f := range files {
		header := &tar.Header{Name: f.path, Typeflag: tar.TypeReg, Mode: f.mode, Uid: f.owner, Gid: f.owner, Size: int64(len(f.content))}
		if strings.HasSuffix(f.path, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
