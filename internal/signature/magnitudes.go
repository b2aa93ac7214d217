package signature

import "math"

// magnitudes has shares of rows by the step that their absolute value rounds to.
// Step 0 is about 1, and step 8 about 100.
type magnitudes map[int]float64

func (m magnitudes) total() (sum float64) {
	for _, share := range m {
		sum += share
	}
	return sum
}

// centre is the mean step.
func (m magnitudes) centre() (sum float64) {
	for step, share := range m {
		sum += float64(step) * share
	}
	return sum / m.total()
}

// span returns the lowest and the highest step.
func (m magnitudes) span() (low, high int) {
	low, high = math.MaxInt, math.MinInt
	for step := range m {
		low, high = min(low, step), max(high, step)
	}
	return low, high
}

// curve gives, for each step of a range, the share of the values that are at most that.
type curve []float64

// curve moves the values by some steps, and leaves out those that end under floor.
// It is nil if none is left.
func (m magnitudes) curve(low, high, by, floor int) curve {
	c, sum := make(curve, high-low+1), 0.0
	for i := range c {
		if low+i >= floor {
			sum += m[low+i-by]
		}
		c[i] = sum
	}
	if sum == 0 {
		return nil
	}
	for i := range c {
		c[i] /= sum
	}
	return c
}

// tail is the share of the values above the i-th step, or of the others if direction is negative.
func (c curve) tail(i, direction int) float64 {
	share := c[max(0, min(i, len(c)-1))]
	if direction > 0 {
		return 1 - share
	}
	return share
}

// shift is the best account of a change as a share of the values moving by one factor.
type shift struct {
	steps int
	share float64
	// distance is how many steps the average value would have to move to make the
	// old distribution the new one, and misfit how many are left after the shift.
	distance, misfit float64
	// before and after are the distributions, and moved is before after a whole shift.
	before, moved, after curve
}

// fitShift tries every factor from 10 to 10,000 and their inverses, so that one
// which is far from 100 and 1000 is not taken for the nearer of them.
func fitShift(before, after magnitudes) shift {
	const nearest, farthest = stepsPerDecade, 4 * stepsPerDecade
	oldLow, oldHigh := before.span()
	newLow, newHigh := after.span()
	low, high := min(oldLow-farthest, newLow)-1, max(oldHigh+farthest, newHigh)
	// Where nothing is under 1, values that were divided to less have become 0.
	floor := low
	if min(oldLow, newLow) >= 0 {
		floor = 0
	}
	best := shift{before: before.curve(low, high, 0, low), after: after.curve(low, high, 0, low)}
	best.distance = misfit(best.before, best.before, best.after, 0)
	best.misfit = best.distance
	for steps := -farthest; steps <= farthest; steps++ {
		if -nearest < steps && steps < nearest {
			continue
		}
		for _, moved := range []curve{before.curve(low, high, steps, low), before.curve(low, high, steps, floor)} {
			if moved == nil {
				continue
			}
			share := movedShare(best.before, moved, best.after)
			if left := misfit(best.before, moved, best.after, share); left < best.misfit {
				best.steps, best.share, best.misfit, best.moved = steps, share, left, moved
			}
		}
	}
	return best
}

// movedShare is the share of moved, the rest being before, that comes closest to after.
func movedShare(before, moved, after curve) float64 {
	var along, length float64
	for i := range before {
		along += (after[i] - before[i]) * (moved[i] - before[i])
		length += (moved[i] - before[i]) * (moved[i] - before[i])
	}
	if length == 0 {
		return 0
	}
	return max(0, min(1, along/length))
}

// misfit is the earth mover's distance between after and such a mixture.
func misfit(before, moved, after curve, share float64) (steps float64) {
	for i := range before {
		steps += math.Abs(after[i] - (1-share)*before[i] - share*moved[i])
	}
	return steps
}
