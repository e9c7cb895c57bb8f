package config

import (
	"io"
	"log/slog"
)

// Log shapes the process's own log.
type Log struct {
	Level  string `yaml:"level"`
	Format string `yaml:"format"`
}

var defaultLog = Log{Level: "info", Format: "json"}

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

func (l *Log) check(c *checker) {
	c.oneOf("log.level", &l.Level, "debug", "info", "warn", "error")
	c.oneOf("log.format", &l.Format, "json", "text")
}

// Logger returns a logger that writes to w in this format and from this level.
func (l Log) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: logLevels[l.Level]}
	if l.Format == "text" {
		return slog.New(slog.NewTextHandler(w, options))
	}
	return slog.New(slog.NewJSONHandler(w, options))
}
