package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// typed finds a payonce command at the start of a line, or inside backticks.
var typed = regexp.MustCompile("(?m)(?:^\\s*(?:\\$ )?(?:\\./)?|`)payonce ([a-z][^`|#\\n]*)")

// Inline code counts only if it has a flag, since span names start with "payonce" too.
var codeBlock = regexp.MustCompile("(?s)```(?:sh|console|bash)\n(.*?)```|`payonce [^`]* --[^`]*`")

// shorthand finds inline code with a flag that leaves out "payonce", such as `keys issue --control`.
var shorthand = regexp.MustCompile("`([a-z][^`\\n]* --[^`\\n]*)`")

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

	pages := readManual(t)
	for page, text := range pages {
		for _, code := range codeBlock.FindAllString(text, -1) {
			check(page, code)
		}
		for _, code := range shorthand.FindAllStringSubmatch(text, -1) {
			if cmd, _, _ := root.Find(strings.Fields(code[1])); cmd != root {
				check(page, "payonce "+code[1])
			}
		}
	}
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		check(commands[0].CommandPath()+" --help", commands[0].Example)
	}
	if checked < len(pages) {
		t.Errorf("only %d commands were found in %d pages", checked, len(pages))
	}
}

func TestTheManualNamesEachCommand(t *testing.T) {
	text := strings.Join(slices.Collect(maps.Values(readManual(t))), "\n")
	for commands := newRootCommand().Commands(); len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		name := strings.TrimPrefix(commands[0].CommandPath(), "payonce ")
		if !commands[0].HasSubCommands() && !strings.Contains(text, "payonce "+name) && !strings.Contains(text, "`"+name) {
			t.Errorf("no page names the command %q", name)
		}
	}
}
