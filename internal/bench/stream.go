package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
)

const streamShare = 1

var streamMetric = regexp.MustCompile(`([\d.]+) of-pg_recvlogical`)

// benchStream runs replication's own benchmark, which can hold a watcher back
// until its backlog is written.
func benchStream(ctx context.Context, l *lab) error {
	s, err := execute(exec.CommandContext(ctx, "go", "test", module+"/replication",
		"-run", "^$", "-bench", "^BenchmarkCPU$", "-benchtime", fmt.Sprint(l.runs, "x")), 0)
	if err != nil {
		return err
	}
	match := streamMetric.FindSubmatch(s.stdout)
	if match == nil {
		return fmt.Errorf("BenchmarkCPU gave no ratio:\n%s", s.stdout)
	}
	share, err := strconv.ParseFloat(string(match[1]), 64)
	if err != nil {
		return err
	}
	l.section("the stream watcher")
	l.figure("CPU time ÷ pg_recvlogical's", share, ratio, streamShare)
	return nil
}
