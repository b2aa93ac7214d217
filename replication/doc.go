// Package replication reads a publisher's logical replication stream beside the
// real subscription.
//
// Catalog snapshots show what would happen. The stream shows what has: a
// [Watcher] reports each table and column that a committed change carries and
// that its [WatchList] lacks, even one that is gone again by the next snapshot.
//
// The publisher comes first. A Watcher uses temporary slots only, never reports
// a flush position (which could make it a synchronous standby), and stops
// rather than retain much WAL, wait for a lock, or hold a slot or walsender that
// a subscription may need. Changes that commit while it is stopped go unseen.
package replication
