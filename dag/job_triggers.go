package dag

import "time"

// Queue specifies what happens to a new run when [Job.MaxConcurrentRuns] runs are active.
type Queue struct {
	// Enabled queues the run instead of skipping it. It defaults to true if nil.
	Enabled *bool `json:"enabled"`
	Extra   Extra `json:"-"`
}

// A PauseStatus disables or enables a trigger. The default is [Unpaused].
type PauseStatus string

// The pause statuses.
const (
	Unpaused PauseStatus = "UNPAUSED"
	Paused   PauseStatus = "PAUSED"
)

// Schedule starts runs at the times of a Quartz cron expression.
type Schedule struct {
	Cron string `json:"quartz_cron_expression"`
	// TimeZone is an IANA time zone name. The default is UTC.
	TimeZone    string      `json:"timezone_id"`
	PauseStatus PauseStatus `json:"pause_status"`
	Extra       Extra       `json:"-"`
}

// Trigger starts runs when files arrive, when tables change, or at an interval.
type Trigger struct {
	FileArrival *FileArrival `json:"file_arrival"`
	TableUpdate *TableUpdate `json:"table_update"`
	Periodic    *Periodic    `json:"periodic"`
	PauseStatus PauseStatus  `json:"pause_status"`
	Extra       Extra        `json:"-"`
}

// FileArrival starts a run when new files appear under a location.
type FileArrival struct {
	URL string `json:"url"`
	// MinTimeBetween is the minimum interval between two firings.
	MinTimeBetween time.Duration `json:"min_time_between_triggers_seconds"`
	// WaitAfterLastChange is the debounce period, which restarts when a file arrives.
	WaitAfterLastChange time.Duration `json:"wait_after_last_change_seconds"`
	Extra               Extra         `json:"-"`
}

// TableUpdate starts a run when tables have new versions. MinTimeBetween and
// WaitAfterLastChange have the same meaning as in [FileArrival].
type TableUpdate struct {
	Tables []string `json:"table_names"`
	// Condition is [AnyUpdated] by default.
	Condition           TableCondition `json:"condition"`
	MinTimeBetween      time.Duration  `json:"min_time_between_triggers_seconds"`
	WaitAfterLastChange time.Duration  `json:"wait_after_last_change_seconds"`
	Extra               Extra          `json:"-"`
}

// A TableCondition specifies whether any or all of the tables must have changed.
type TableCondition string

// The table conditions.
const (
	AnyUpdated TableCondition = "ANY_UPDATED"
	AllUpdated TableCondition = "ALL_UPDATED"
)

// Periodic starts a run every Interval units.
type Periodic struct {
	Interval int        `json:"interval"`
	Unit     PeriodUnit `json:"unit"`
	Extra    Extra      `json:"-"`
}

// A PeriodUnit is the unit of [Periodic.Interval].
type PeriodUnit string

// The period units.
const (
	Minutes PeriodUnit = "MINUTES"
	Hours   PeriodUnit = "HOURS"
	Days    PeriodUnit = "DAYS"
	Weeks   PeriodUnit = "WEEKS"
)

// Continuous starts a new run whenever the previous run has ended.
type Continuous struct {
	// Pause is the delay between runs. It defaults to one second if nil.
	Pause         *time.Duration `json:"pause_seconds"`
	TaskRetryMode RetryMode      `json:"task_retry_mode"`
	PauseStatus   PauseStatus    `json:"pause_status"`
	Extra         Extra          `json:"-"`
}

// A RetryMode is the retry policy for those tasks of a continuous job that have none.
type RetryMode string

// The retry modes. The default is RetryNever.
const (
	RetryNever     RetryMode = "NEVER"
	RetryOnFailure RetryMode = "ON_FAILURE" // three retries
)
