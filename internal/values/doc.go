// Package values judges what logical replication does to the values of a column
// whose type differs between publisher and subscriber. It does no I/O.
//
// A type is the [Set] of values that it sends and accepts. Casts play no part:
// the subscriber hands the publisher's text to its own type's input function, or
// under binary = true the bytes to its receive function. Each family of types
// therefore has a model of its input function and a list of its boundary values.
// [Carry] feeds the sender's boundary values to the receiver's model, and the
// worst that happens to one is the verdict. Finding nothing is not enough for
// [Kept], which takes a proof that one set contains the other.
//
// A [Reader] applies the same models to one real value.
package values
