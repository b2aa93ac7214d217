package main

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const mib = 1 << 20

// gauge is a metric that has to stay flat: it may rise by slack, and by a share of where it began.
type gauge struct {
	name, metric string
	unit         float64
	slack, share float64
}

var gauges = []gauge{
	{name: "goroutines", metric: "go_goroutines", unit: 1, slack: 4},
	{name: "open files", metric: "process_open_fds", unit: 1, slack: 6},
	// It follows the live heap, whereas the heap in use swings between two collections.
	{name: "heap goal, MiB", metric: "go_memstats_next_gc_bytes", unit: mib, slack: 4, share: 0.25},
	{name: "resident, MiB", metric: "process_resident_memory_bytes", unit: mib, slack: 8, share: 0.25},
}

// reading has each gauge's value, by its name.
type reading map[string]float64

// levels returns the lowest value in the first third of the readings, and in the
// last. Work under way raises a reading, but only a leak raises the floor.
func (g gauge) levels(readings []reading) (early, late float64) {
	var values []float64
	for _, r := range readings {
		values = append(values, r[g.name])
	}
	third := max(1, len(values)/3)
	return slices.Min(values[:third]), slices.Min(values[len(values)-third:])
}

func (g gauge) limit(early float64) float64 { return early*(1+g.share) + g.slack }

// read takes the lowest of several scrapes.
func (d *daemon) read(ctx context.Context) (reading, error) {
	lowest := reading{}
	for range 8 {
		metrics, err := scrape(ctx, "http://"+d.address+"/metrics")
		if err != nil {
			return nil, fmt.Errorf("read the daemon's metrics: %w", err)
		}
		for _, g := range gauges {
			value, ok := metrics[g.metric]
			if !ok {
				return nil, fmt.Errorf("the daemon's metrics lack %s", g.metric)
			}
			if least, seen := lowest[g.name]; !seen || value/g.unit < least {
				lowest[g.name] = value / g.unit
			}
		}
		pause(ctx, 200*time.Millisecond)
	}
	return lowest, nil
}

// scrape returns the metrics that have no labels.
func scrape(ctx context.Context, url string) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // an idle connection would count among the goroutines
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %s", response.Status)
	}
	metrics := map[string]float64{}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		name, text, _ := strings.Cut(lines.Text(), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil && !strings.Contains(name, "{") {
			metrics[name] = value
		}
	}
	return metrics, lines.Err()
}
