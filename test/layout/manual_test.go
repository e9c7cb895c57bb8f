package layout

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/payonce/payonce/internal/x/testenv"
)

// find returns the project's files with a suffix, from its root.
func find(t *testing.T, suffix string) (names []string) {
	t.Helper()
	root := testenv.Root(t)
	err := filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".tools", "dist", "node_modules"}, entry.Name()):
			return filepath.SkipDir
		case strings.HasSuffix(path, suffix):
			names = append(names, strings.TrimPrefix(path, root+"/"))
		}
		return nil
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d files that end in %s: %v", len(names), suffix, err)
	}
	return names
}

var (
	link       = regexp.MustCompile(`\]\(([^)#\s:]*)(?:#([^)\s]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlugs = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func anchors(page string) (slugs []string) {
	for _, h := range heading.FindAllStringSubmatch(page, -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return slugs
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range find(t, ".md") {
		for _, l := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(page), l[1])
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(t), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if l[2] != "" && !slices.Contains(anchors(read(t, target)), l[2]) {
				t.Errorf("%s links to %s, which has no heading %s", page, target, l[2])
			}
		}
	}
}

func TestTheReleaseHoldsWhatTheManualLinksTo(t *testing.T) {
	shipped := regexp.MustCompile(`(?m)^      - (\S+)$`).FindAllStringSubmatch(read(t, ".goreleaser.yaml"), -1)
	forDevelopers := regexp.MustCompile(`^(test|bench|internal/lab)(/|$)|\.go$`)
	for _, page := range find(t, ".md") {
		if page != "README.md" && !strings.HasPrefix(page, "docs/") {
			continue
		}
		for _, l := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), l[1])
			covers := func(entry []string) bool {
				matches, _ := filepath.Match(entry[1], target)
				return matches || strings.HasPrefix(target, entry[1]+"/") || strings.HasPrefix(entry[1], target+"/")
			}
			if l[1] != "" && !forDevelopers.MatchString(target) && !slices.ContainsFunc(shipped, covers) {
				t.Errorf("%s links to %s, which .goreleaser.yaml leaves out", page, target)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, page := range find(t, ".md") {
		if strings.HasPrefix(page, "docs/") && !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README does not link to %s", page)
		}
	}
}

func TestTheManualNamesOnlyTestsThatExist(t *testing.T) {
	var sources strings.Builder
	for _, name := range find(t, "_test.go") {
		sources.WriteString(read(t, name))
	}
	named := 0
	for _, page := range find(t, ".md") {
		for _, name := range regexp.MustCompile("`(Test[A-Z]\\w+)`").FindAllStringSubmatch(read(t, page), -1) {
			if named++; !strings.Contains(sources.String(), "func "+name[1]+"(") {
				t.Errorf("%s names %s, which does not exist", page, name[1])
			}
		}
	}
	if named == 0 {
		t.Error("the manual names no test")
	}
}
