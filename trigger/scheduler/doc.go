// Package scheduler stores jobs, fires their triggers, queues their runs and
// records their history. It is the package that a platform embeds.
//
// All state is in a [Store], which any number of replicas may share for high
// availability. Every replica accepts every call: it validates the call and
// commits the result to the Store, together with a request for the leader. The
// leader is the replica that holds the Store's lease. Only the leader polls
// triggers and executes runs, and if it fails, another replica resumes them.
//
// So a call that returns nil is durable, and takes effect shortly afterwards:
// immediately on the leader, and otherwise within [Config.PollInterval].
package scheduler
