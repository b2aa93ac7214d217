package monitor

import "time"

// watchedFiles notices changes to files, by a stamp of their names, sizes and times.
type watchedFiles[Stamp comparable] struct {
	// read is the stamp when they were read, and seen at the last look.
	read, seen Stamp
	lookAt     time.Time
}

// changed reports whether the files have changed and then stood still for one
// look, as a checkout writes them one by one.
func (w *watchedFiles[Stamp]) changed(stamp func() Stamp) bool {
	began := time.Now()
	if began.Before(w.lookAt) {
		return false
	}
	before := w.seen
	w.seen = stamp()
	w.lookAt = time.Now().Add(shortRest(time.Since(began)))
	return w.seen != w.read && w.seen == before
}
