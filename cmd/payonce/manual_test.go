package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/testenv"
)

// typed finds a payonce command at the start of a line, or inside backticks.
var typed = regexp.MustCompile("(?m)(?:^\\s*(?:\\$ )?(?:\\./)?|`)payonce ([a-z][^`|#\\n]*)")

// Inline code counts only if it has a flag, since span names start with "payonce" too.
var codeBlock = regexp.MustCompile("(?s)```(?:sh|console|bash)\n(.*?)```|`payonce [^`]* --[^`]*`")

func TestTheManualUsesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	root, checked := newRootCommand(), 0
	check := func(where, text string) {
		for _, line := range typed.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
			checked++
			words := strings.Fields(line[1])
			cmd, rest, err := root.Find(words)
			if err != nil || cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
				t.Errorf("%s: there is no command %q", where, line[1])
				continue
			}
			for _, word := range words {
				name, isFlag := strings.CutPrefix(word, "--")
				if name, _, _ = strings.Cut(name, "="); isFlag && name != "" && name != "help" && cmd.Flag(name) == nil {
					t.Errorf("%s: %s has no flag %s", where, cmd.CommandPath(), word)
				}
			}
		}
	}

	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md"} {
		found, _ := filepath.Glob(filepath.Join(testenv.Root(t), pattern))
		pages = append(pages, found...)
	}
	for _, page := range pages {
		data, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, code := range codeBlock.FindAllString(string(data), -1) {
			check(page, code)
		}
	}
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		check(commands[0].CommandPath()+" --help", commands[0].Example)
	}
	if checked < len(pages) {
		t.Errorf("only %d commands were found in %d pages", checked, len(pages))
	}
}
