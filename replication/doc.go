// Package replication reads a publisher's logical replication stream beside the
// real subscription.
//
// Catalog snapshots show what would happen. The stream shows what has: a
// [Watcher] reports each table and column that a committed change carries and
// that its [WatchList] lacks, even one that is gone again by the next snapshot.
// Changes that commit while it is stopped go unseen. With a list for each, one
// watcher serves many subscribers.
//
// A subscription that has stopped still looks enabled and ready. An [Assessor]
// tells that from slow or idle, given readings from [Sample], and [ReadBacklog]
// shows what it has waiting.
//
// The publisher comes first. Both readers of the stream use temporary slots
// only, never report a flush position (which could make them a synchronous
// standby), and stop rather than retain much WAL, wait for a lock, or hold a slot
// or walsender that a subscription may need.
package replication
