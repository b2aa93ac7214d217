// Package monitor runs checks: once, for the commands, and for good, as the
// daemon. It is the only place where servers, the rules and the state meet.
//
// A check reads both catalogs, has package diff judge them, fetches the
// evidence that diff asks for, and judges again. The daemon does that for each
// pair in a goroutine of its own, whenever a cheap probe shows a change, the
// schedule is due, or the stream shows something new. Beside each such loop,
// rows are compared and repairs are proven, on connections of their own.
package monitor
