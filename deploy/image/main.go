// Command image packs payonce's Linux binaries into container images. It needs
// no container engine, no registry and no base image.
//
//	go run ./deploy/image DIST
//
// DIST is goreleaser's output. It gains an OCI layout with every architecture,
// in image/, and for each architecture a file that `docker load` reads.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// localName cannot resolve to someone else's image on a public registry.
const localName = "localhost/payonce:latest"

type release struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

type artifact struct {
	Type string `json:"type"`
	Path string `json:"path"`
	OS   string `json:"goos"`
	Arch string `json:"goarch"`
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./deploy/image DIST")
	}
	if err := pack(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func pack(dist string) error {
	var r release
	var artifacts []artifact
	if err := errors.Join(readJSON(dist, "metadata.json", &r), readJSON(dist, "artifacts.json", &artifacts)); err != nil {
		return fmt.Errorf("%w; run make release", err)
	}
	var images []mutate.IndexAddendum
	for _, a := range artifacts {
		if a.Type != "Binary" || a.OS != "linux" {
			continue
		}
		image, err := newImage(a, r)
		if err != nil {
			return err
		}
		if err := save(dist, fmt.Sprintf("payonce_%s_image_%s.tar", r.Version, a.Arch), image); err != nil {
			return err
		}
		images = append(images, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: a.OS, Architecture: a.Arch}}})
	}
	if len(images) == 0 {
		return fmt.Errorf("%s has no Linux binary; run make release", dist)
	}
	_, err := layout.Write(filepath.Join(dist, "image"), mutate.AppendManifests(empty.Index, images...))
	return err
}

func readJSON(dist, file string, into any) error {
	data, err := os.ReadFile(filepath.Join(dist, file))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// save writes an image for `docker load`, and adds it to the checksums.
func save(dist, file string, image v1.Image) error {
	path := filepath.Join(dist, file)
	if err := tarball.WriteToFile(path, name.MustParseReference(localName), image); err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	sums, err := os.OpenFile(filepath.Join(dist, "checksums.txt"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(sums, "%x  %s\n", sha256.Sum256(data), file)
	return errors.Join(err, sums.Close())
}
