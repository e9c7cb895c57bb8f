package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/config/stores"
	"github.com/payonce/payonce/internal/ledger/rebuild"
	"github.com/payonce/payonce/internal/ledger/store/redisstore"
	"github.com/payonce/payonce/internal/ledger/store/storeurl"
	"github.com/payonce/payonce/internal/operator/admin"
	"github.com/payonce/payonce/internal/payout"
)

const (
	// Deadlines use the ledger's clock, so a small difference only confuses logs.
	noticeableSkew = 2 * time.Second
	// fullPercent of a limit is when to make room.
	fullPercent = 80

	rebuildFix = "run \"payonce ledger rebuild\"; see docs/ledger.md"
)

// checkLedger returns an empty standing if the ledger cannot be read.
func (e *exam) checkLedger(ctx context.Context) *rebuild.Standing {
	target, _ := e.config.Ledger.Target() // the config has been checked
	isFile, problems := target.Kind == storeurl.File, e.Problems
	reached := isFile
	if !isFile {
		e.run("redis", func() string { return e.redis(ctx, &reached) })
	}
	if !reached {
		return new(rebuild.Standing)
	}
	s, err := rebuild.Inspect(ctx, e.config, admin.NewClient(e.config.Admin))
	if err != nil {
		if e.Problems == problems { // otherwise it follows from an earlier problem
			e.check = "ledger"
			e.failed(err)
		}
		return new(rebuild.Standing)
	}
	e.run("ledger", func() string { return e.ledger(s, target) })
	if e.config.RunsControl() {
		e.run("archive", func() string { return e.archive(ctx, s) })
	}
	if !isFile && s.State != rebuild.Missing {
		e.run("clock", func() string { return e.clock(s.ClockAhead) })
	}
	return s
}

func (e *exam) redis(ctx context.Context, reached *bool) string {
	settings := e.config.Ledger
	opts, err := stores.LedgerOptions(settings)
	if e.failed(err) {
		return ""
	}
	server, err := redisstore.Examine(ctx, opts)
	if e.failed(err) {
		return ""
	}
	*reached = true
	e.failed(server.Unfit)
	number := func(name string) int64 { n, _ := strconv.ParseInt(server.Info[name], 10, 64); return n }
	if settings.Durability == config.DurabilityRelaxed {
		e.warn("set ledger.durability to fsync, or to replicated where Redis can have no append-only file", "durability is relaxed, so a crash of Redis can forget payouts that were sent")
	} else if server.Fsync == "everysec" && settings.Durability == config.DurabilityFsync {
		e.warn("set appendfsync always", "appendfsync is everysec, so each decision waits up to a second")
	}
	holders := "the in-sync replicas"
	if settings.Replicas != nil && settings.Durability != config.DurabilityReplicated {
		holders = fmt.Sprint(*settings.Replicas, " replicas")
		if replicas := number("connected_slaves"); replicas > int64(*settings.Replicas) && !server.Logged {
			e.warn("remove ledger.replicas, so that a commit waits for each replica that is in sync",
				"Redis has %d replicas and a commit waits for %d, so a failover can lose payouts", replicas, *settings.Replicas)
		}
	}
	if used, limit := number("used_memory"), number("maxmemory"); limit > 0 && used*100 >= limit*fullPercent {
		e.warn("raise maxmemory; records never expire", "Redis uses %d%% of maxmemory, and payouts stop when it is full", used*100/limit)
	}
	kept := "held by " + holders
	if server.Logged {
		kept = "in MemoryDB's transaction log"
	} else if settings.Durability == config.DurabilityFsync {
		kept = "fsynced and " + kept
	}
	return fmt.Sprintf("version %s, no eviction, each commit is %s, %s in use",
		server.Info["redis_version"], kept, server.Info["used_memory_human"])
}

func (e *exam) ledger(s *rebuild.Standing, target storeurl.URL) string {
	isFile := target.Kind == storeurl.File
	archived := s.ArchiveOf != "" || s.Elsewhere()
	switch {
	case s.Marked && archived:
		e.problem("correct ledger.url, or "+rebuildFix, "%s, and so does the archive", s.Cause)
	case s.State == rebuild.Missing && archived:
		e.problem("correct ledger.url, or "+rebuildFix, "%s, but the archive shows that there was one", s.Cause)
	case s.Marked:
		e.problem("put the archive back if there is a copy, and "+rebuildFix, "%s", s.Cause)
	case s.State == rebuild.Missing && isFile:
		e.canCreate("ledger.url", target.Path)
		e.canCreate("ledger.mark", e.config.Ledger.Mark)
		return "the file will be created at the first start"
	case s.State == rebuild.Missing:
		e.problem("run \"payonce ledger init\" if this set-up has never paid, and otherwise "+rebuildFix, "%s", s.Cause)
	case s.State == rebuild.Stopped || s.State == rebuild.Unvouched:
		e.failed(errors.New(s.Cause))
	case s.Paused != "":
		e.failed(errors.New(s.Paused))
	}
	if isFile {
		e.secretFile(target.Path)
		if filepath.Dir(e.config.Ledger.Mark) == filepath.Dir(target.Path) {
			e.warn("set ledger.mark to a file in another folder", "the ledger's mark is beside it, so losing or restoring that folder would not show")
		}
	}
	if n := len(s.Switches.Halts); n > 0 {
		e.warn("see \"payonce halts\"", "halts in force: %d", n)
	}
	if backlog, limit := s.LogSize-s.LogStart, int64(e.config.Ledger.MaxBacklog); backlog*100 >= limit*fullPercent {
		level := Warning
		if backlog >= limit {
			level = Problem
		}
		e.add(level, fmt.Sprintf("%d receipts wait to be archived, and payouts stop at %d", backlog, limit), "run a control, and read its log")
	}
	return fmt.Sprintf("%s holds ledger %s, in epoch %d", s.URL, s.ID, s.Epoch)
}

func (e *exam) archive(ctx context.Context, s *rebuild.Standing) string {
	_, err := e.config.Archive.Witness.Target()
	e.failed(err)
	if dir, isFolder := e.config.Archive.Folder(); isFolder && s.ArchiveProblem == "" {
		e.canCreate("archive.url", dir)
	}
	switch {
	case s.Elsewhere():
		e.add(Warning, s.ArchiveProblem, "")
	case s.ArchiveProblem != "":
		e.add(Problem, s.ArchiveProblem, e.bucketFix(ctx))
	case s.State == rebuild.Disagrees:
		e.problem("correct ledger.url and archive.url, or "+rebuildFix, "%s", s.Cause)
	case s.LogStart > s.ArchivedAfter:
		e.problem("set archive.url to the archive that was in use, or restore it",
			"it holds %d receipts, but the ledger has handed over %d", s.ArchivedAfter, s.LogStart)
	}
	return fmt.Sprintf("%s holds %d receipts of ledger %s", e.config.Archive.URL, s.Archived, cmp.Or(s.ArchiveOf, "(none yet)"))
}

func (e *exam) clock(ahead time.Duration) string {
	const fix = "run a time service, such as NTP, on this machine and on Redis's"
	switch skew := ahead.Abs().Round(time.Second); {
	case skew > payout.ClockTolerance:
		e.problem(fix, "this machine and the ledger differ by %s, so write-offs and resends are refused", skew)
	case skew > noticeableSkew:
		e.warn(fix, "this machine and the ledger differ by %s", skew)
	}
	return "this machine agrees with the ledger"
}
