package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

// Config configures a [Scheduler]. Only Executor, or Engine, is required. Replicas
// that share a Store should have the same Config.
type Config struct {
	// Executor runs tasks in this process. It does not receive a run_job_task that
	// names one of the scheduler's jobs: that task starts a run of the job.
	Executor dag.Executor
	// Limit is the maximum number of attempts in flight over all runs, or 0 for no
	// limit. A task that waits for a child run does not count.
	Limit int
	// Engine, if set, executes the runs. Executor and Limit must then be unset.
	Engine Engine

	// Store defaults to a new [MemoryStore], so nothing outlives the process.
	Store Store

	// Triggers configures the built-in triggers, such as their access to files.
	Triggers trigger.Options
	// HostTriggers, if set, returns the application's custom triggers for a job. It
	// is called whenever a job is validated or loaded, so it should start nothing.
	HostTriggers func(dag.Job) ([]trigger.Named, error)

	// Observer, if set, receives the events of the runs that this replica executes,
	// as [dag.Runner.Observer] does. [dag.EventRunEnded] is sent once the run's end
	// is committed, also for a run that never started. An event is lost if the
	// process crashes before delivering it.
	Observer func(dag.Event)
	// OnError, if set, receives the errors that no call returns: from a trigger, as
	// a [*TriggerError], and from the Store or the Engine. The scheduler retries
	// with exponential backoff. Calls may be concurrent.
	OnError func(error)

	// Workspace and Grace are passed to each run: see [dag.RunOptions].
	Workspace dag.Workspace
	Grace     time.Duration

	// LeaseTTL is the duration of the leader's lease. Failover after a crash takes
	// at most LeaseTTL plus PollInterval. It is also about the longest Store outage
	// that a leader tolerates. The default is 15 seconds.
	LeaseTTL time.Duration
	// PollInterval is how often the Store is polled for the changes of other
	// replicas. The default is one second.
	PollInterval time.Duration
	// Drain is how long a graceful shutdown waits for active runs before it
	// suspends them. The default is 15 seconds, and a negative value means no wait.
	Drain time.Duration
}

const (
	minLeaseTTL         = time.Millisecond
	defaultLeaseTTL     = 15 * time.Second
	defaultPollInterval = time.Second
	defaultDrain        = 15 * time.Second
)

func (c *Config) validateFields() error {
	switch {
	case c.Executor == nil && c.Engine == nil:
		return fmt.Errorf("%w: set Config.Executor or Config.Engine", dag.ErrNoExecutor)
	case c.Engine != nil && c.Executor != nil:
		return errors.New("scheduler: Config.Executor must be nil when Config.Engine is set")
	case c.Engine != nil && c.Limit != 0:
		return fmt.Errorf("scheduler: Config.Limit is %d, must be 0 when Config.Engine is set", c.Limit)
	case c.Limit < 0:
		return fmt.Errorf("scheduler: Config.Limit is %d, must not be negative", c.Limit)
	case c.Grace < 0:
		return fmt.Errorf("scheduler: Config.Grace is %v, must not be negative", c.Grace)
	case c.PollInterval < 0:
		return fmt.Errorf("scheduler: Config.PollInterval is %v, must not be negative", c.PollInterval)
	case c.LeaseTTL != 0 && c.LeaseTTL < minLeaseTTL:
		return fmt.Errorf("scheduler: Config.LeaseTTL is %v, must be at least %v, or 0 for the default", c.LeaseTTL, minLeaseTTL)
	}
	return nil
}

func (c *Config) applyDefaults() {
	c.LeaseTTL = cmp.Or(c.LeaseTTL, defaultLeaseTTL)
	c.PollInterval = cmp.Or(c.PollInterval, defaultPollInterval)
	c.Drain = cmp.Or(c.Drain, defaultDrain)
	if c.Store == nil {
		c.Store = &MemoryStore{}
	}
}
