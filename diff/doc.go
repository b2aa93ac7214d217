// Package diff says what PostgreSQL will do about the differences between a
// publisher and a subscriber. It is pure: snapshots in, findings out.
//
// [Match] pairs subscriptions with a publisher, giving links. [Compare] judges
// a link through three projections, which it keeps apart:
//
//   - the writer: what is sent, that is, publications resolved to tables,
//     columns, row filters and operations;
//   - the reader: what is consumed, that is, the subscription's tables and options;
//   - the environment: what is really there on the subscriber.
//
// A difference is judged on the path that rows take. One that cannot hurt is a
// finding too, with impact [Compatible] and the reason. Where evidence is
// missing the impact is [Open], and [Result.Wanted] says what to fetch.
//
// Each rule_*.go file holds one family of rules with their explanations.
package diff
