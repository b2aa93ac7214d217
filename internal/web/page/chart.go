package page

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/internal/status"
)

const (
	// The plot's own coordinates, which link.html stretches to fit.
	plotWidth, plotHeight = 600, 100
	// sampleGap is the longest silence that a line is drawn across.
	sampleGap = 3 * time.Minute
	// smallestScale keeps the noise of an idle link from looking like a mountain.
	smallestScale = 1 << 20
	// farLimit is how many times the scale a limit may be and still be drawn.
	farLimit = 16
)

// period is how far a chart looks back.
type period struct {
	Name   string
	Chosen bool
	length time.Duration
}

// chart is the retained WAL over time.
type chart struct {
	// Theirs and Ours are SVG paths, and empty if there are no samples.
	Theirs, Ours string
	// Levels are the lines of the grid, and Times the labels below it.
	Levels, Times []mark
	// Limit is max_slot_wal_keep_size, if there is one and it is on the scale.
	Limit *mark
	// Peak has the highest of each.
	Peak status.Sample
}

// mark is a label at a percentage of the plot's height from the top, or of its width from the left.
type mark struct {
	At    float64
	Label string
}

// periodsOf returns the periods on offer, and the start of the chosen one.
func periodsOf(r request) (periods []period, since time.Time, err error) {
	periods = []period{{Name: "1h", length: time.Hour}, {Name: "24h", length: 24 * time.Hour}, {Name: "7d", length: 7 * 24 * time.Hour}}
	chosen := slices.IndexFunc(periods, func(p period) bool { return p.Name == cmp.Or(r.query.Get("period"), "24h") })
	if chosen < 0 {
		return nil, since, refusal{http.StatusBadRequest, "The period has to be 1h, 24h or 7d."}
	}
	periods[chosen].Chosen = true
	return periods, r.now.Add(-periods[chosen].length), nil
}

// chart draws the stored samples and, after them, the link's latest reading.
func (l *link) chart(samples []status.Sample, now time.Time) chart {
	if l.Health == nil {
		return plot(samples, nil, now)
	}
	if at := l.Of.CheckedAt; !at.IsZero() && (len(samples) == 0 || at.After(samples[len(samples)-1].At)) {
		samples = append(samples, status.Sample{At: at, Theirs: l.Health.Retained, Ours: l.Live.OwnWAL})
	}
	return plot(samples, l.Health.Limit, now)
}

// plot draws samples, oldest first, from the first of them until now.
func plot(samples []status.Sample, limit *int64, now time.Time) (c chart) {
	if len(samples) == 0 {
		return c
	}
	for _, s := range samples {
		c.Peak.Theirs, c.Peak.Ours = max(c.Peak.Theirs, s.Theirs), max(c.Peak.Ours, s.Ours)
	}
	scale := scaleFor(max(c.Peak.Theirs, c.Peak.Ours, smallestScale))
	if limit != nil && *limit/farLimit <= scale {
		scale = max(scale, scaleFor(*limit))
		c.Limit = &mark{height(*limit, scale), size(*limit)}
	}
	for _, level := range []int64{scale, scale / 2, 0} {
		c.Levels = append(c.Levels, mark{height(level, scale), size(level)})
	}
	length := max(now.Sub(samples[0].At), time.Minute)
	start, layout := now.Add(-length), "15:04"
	switch {
	case length > 20*time.Hour:
		layout = "2 Jan 15:04"
	case length < 10*time.Minute:
		layout = time.TimeOnly
	}
	for _, percent := range []time.Duration{0, 50, 100} {
		c.Times = append(c.Times, mark{float64(percent), start.Add(length / 100 * percent).UTC().Format(layout)})
	}
	var theirs, ours strings.Builder
	for _, p := range thin(samples, start, length) {
		// A line begins with a stroke of no length, so that a lone sample shows as a dot.
		format := "L%d %.1f"
		if p.afterGap {
			format = "M%d %.1fh0"
		}
		fmt.Fprintf(&theirs, format, p.x, height(p.theirs, scale))
		fmt.Fprintf(&ours, format, p.x, height(p.ours, scale))
	}
	c.Theirs, c.Ours = theirs.String(), ours.String()
	return c
}

// scaleFor rounds up to a power of two, whose half is a round size too.
func scaleFor(bytes int64) int64 { return 1 << min(bits.Len64(uint64(max(bytes, 1)-1)), 62) }

func height(bytes, scale int64) float64 {
	return plotHeight * (1 - float64(max(bytes, 0))/float64(scale))
}

type point struct {
	x            int
	theirs, ours int64
	afterGap     bool
}

// thin keeps one point for each step along the plot: the highest, so that no peak is lost.
func thin(samples []status.Sample, start time.Time, length time.Duration) (points []point) {
	for i, s := range samples {
		x := min(int(plotWidth*s.At.Sub(start).Seconds()/length.Seconds()), plotWidth)
		if last := len(points) - 1; last >= 0 && points[last].x == x {
			points[last].theirs, points[last].ours = max(points[last].theirs, s.Theirs), max(points[last].ours, s.Ours)
		} else {
			points = append(points, point{x, s.Theirs, s.Ours, i == 0 || s.At.Sub(samples[i-1].At) > sampleGap})
		}
	}
	return points
}
