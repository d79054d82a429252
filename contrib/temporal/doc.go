// Package temporal runs jobs on [Temporal], for workloads that exceed one machine.
//
// The [dag.Machine] runs inside a workflow, and each attempt is an activity that
// calls the same [dag.Executor] as an in-process run. A [Worker] executes both. A
// [Runner] starts runs from any process, and [Runner.Engine] lets a scheduler
// start them.
//
// A large run must continue as new, which ends the activities of its workflow.
// Attempts are therefore dispatched in batches to child workflows, which survive
// continue-as-new and report their outcomes by signal. Continue-as-new neither
// interrupts a long attempt nor waits for it.
//
// The package is a module of its own, so only its importers depend on the
// Temporal SDK.
//
// [Temporal]: https://temporal.io
package temporal
